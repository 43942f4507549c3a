from support import corpora
from support.corpora import write
from support.loading import rows


def test_voice_follows_speakers_across_events_and_drops_foreign_speech(tmp_path):
    speakers = {"P1": ["ger-AT", "ger-DE"], "P2": ["eng-GY", "dut-NL"]}
    turns = [("P1", "we <emph>stress</emph>ing<pause/>it <foreign>genau</foreign>"), ("P2", "yes")]
    write(tmp_path / "EDcon1.xml", corpora.voice_event("EDcon1", speakers, turns))
    write(tmp_path / "LEint2.xml", corpora.voice_event("LEint2", speakers, [("P1", "again")]))
    assert [row["prompt"] for row in rows(f"voice:{tmp_path}")] == ["EDcon1", "LEint2"]
    (row,) = rows(f"voice:{tmp_path}", join_authors=True)
    assert (row["text"], row["label"], row["author"]) == ("we stressing it\nagain", "German", "voice:P1")
