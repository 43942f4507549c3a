"""Labels are English language names. Codes and letter case are normalised once, on the way in."""

import unicodedata

# Each name, then its ISO 639 codes, the codes that corpora use, and other names for the same language.
# Varieties (Mandarin, Cantonese, Flemish, Dari) have entries of their own, so they never merge unasked.
_TABLE = """
Afrikaans af afr; Albanian sq sqi alb; Amharic am amh; Arabic ar ara; Armenian hy hye arm;
Assamese asm; Azerbaijani az aze azeri; Bambara bm bam; Basque eu eus baq; Belarusian be bel;
Bengali bn ben bangla; Bosnian bs bos; Bulgarian bg bul; Burmese my mya bur; Cantonese yue;
Catalan ca cat català; Cebuano ceb; Chinese zh zho chi 中文; Croatian hr hrv scr hrvatski;
Czech cs ces cze čeština; Danish da dan dansk; Dari prs; Dutch nl nld dut nederlands; English en eng;
Esperanto eo epo; Estonian et est; Faroese fo fao; Filipino fil; Finnish fi fin suomi; Flemish;
French fr fra fre français; Galician gl glg; Georgian ka kat geo; German de deu ger deutsch;
Greek el ell gre; Gujarati gu guj; Hausa ha hau; Hebrew he heb iw; Hindi hi hin;
Hungarian hu hun magyar; Icelandic is isl ice; Igbo ig ibo; Indonesian id ind; Irish ga gle;
Italian it ita italiano; Japanese ja jpn jap 日本語; Javanese jv jav; Kannada kn kan; Kazakh kk kaz;
Khmer km khm; Kinyarwanda rw kin; Korean ko kor 한국어; Kurdish ku kur; Kyrgyz ky kir kirghiz; Lao lo;
Latvian lv lav; Lithuanian lt lit; Luxembourgish lb ltz; Macedonian mk mkd mac; Malagasy mg mlg;
Malay ms msa may; Malayalam ml mal; Maltese mt mlt; Mandarin cmn; Marathi mr mar; Mongolian mn mon;
Montenegrin cnr; Nepali ne nep; Norwegian no nor nb nob nn nno norsk; Odia ori oriya; Pashto ps pus;
Persian fa fas per farsi; Polish pl pol polski; Portuguese pt por português; Punjabi pa pan panjabi;
Romanian ro ron rum română; Russian ru rus русский; Serbian sr srp scc; Shona sn sna; Sindhi sd snd;
Sinhala si sin sinhalese; Slovak sk slk slo; Slovenian sl slv slovene; Somali so som;
Spanish es spa español; Swahili sw swa; Swedish sv swe svenska; Tagalog tl tgl; Taiwanese;
Tajik tg tgk; Tamil ta tam; Tatar tt tat; Telugu te tel; Thai th tha; Tibetan bo bod tib;
Tigrinya ti tir; Tswana tn tsn setswana; Turkish tr tur türkçe; Turkmen tk tuk; Ukrainian uk ukr;
Urdu ur urd; Uyghur ug uig; Uzbek uz uzb; Vietnamese vi vie; Welsh cy cym wel; Wolof wo wol;
Xhosa xh xho; Yiddish yi yid; Yoruba yo yor; Zulu zu zul
"""
_ENTRIES = [entry.split() for entry in _TABLE.split(";")]
_NAMES = {spelling.casefold(): entry[0] for entry in _ENTRIES for spelling in entry}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))

LANGUAGES = frozenset(_NAMES.values())


def tidy(cell: str) -> str:
    """A name or id without the stray spaces and invisible marks that spreadsheets collect."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE))
    return " ".join(cell.split())


def normalise_label(raw: str) -> str:
    """The English name for a language's code or name, in any case. An unknown label stays as typed."""
    label = tidy(raw)
    # NFKC undoes the full-width letters of East Asian keyboards.
    return _NAMES.get(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
