"""Error codes in plain words: those of the Cambridge Learner Corpus (FCE), of ERRANT and of NUCLE."""

# A Cambridge code is what went wrong, and then the kind of word. An ERRANT code has a colon between the two.
_FAULTS = {
    "M": "missing {}",
    "U": "unnecessary {}",
    "R": "wrong {}",
    "F": "wrong form of {}",
    "D": "{} wrongly built from its root",
    "I": "wrongly inflected {}",
    "AG": "agreement of {}",
    "C": "countability of {}",
}
_CAMBRIDGE_WORDS = {
    "": "word or phrase",
    "A": "pronoun",
    "C": "conjunction",
    "D": "article or other determiner",
    "J": "adjective",
    "N": "noun",
    "P": "punctuation",
    "Q": "quantifier",
    "T": "preposition",
    "V": "verb",
    "Y": "adverb",
}
_ERRANT_WORDS = {
    "ADJ": "adjective",
    "ADJ:FORM": "comparative or superlative",
    "ADV": "adverb",
    "CONJ": "conjunction",
    "CONTR": "contraction",
    "DET": "article or other determiner",
    "MORPH": "form of a word",
    "NOUN": "noun",
    "NOUN:INFL": "plural ending",
    "NOUN:NUM": "singular or plural",
    "NOUN:POSS": "possessive 's",
    "ORTH": "capital or spacing",
    "OTHER": "word or phrase",
    "PART": "particle of a phrasal verb",
    "PREP": "preposition",
    "PRON": "pronoun",
    "PUNCT": "punctuation",
    "SPELL": "spelling",
    "VERB": "verb",
    "VERB:FORM": "infinitive, gerund or participle",
    "VERB:INFL": "verb ending",
    "VERB:SVA": "subject-verb agreement",
    "VERB:TENSE": "tense or auxiliary verb",
    "WO": "word order",
}
_NAMES = {
    **{
        key + word: fault.format(name)
        for key, fault in _FAULTS.items()
        for word, name in _CAMBRIDGE_WORDS.items()
    },
    **{f"{key}:{word}": _FAULTS[key].format(name) for key in "MUR" for word, name in _ERRANT_WORDS.items()},
    # Cambridge codes that follow no pattern
    "AGV": "subject-verb agreement",
    "AS": "wrong sentence structure",
    "CE": "several errors at once",
    "CL": "words that do not go together",
    "DI": "wrongly inflected article or other determiner",
    "FF": "false friend",
    "ID": "wrong idiom",
    "L": "too formal or informal",
    "S": "misspelling",
    "SA": "American spelling",
    "SX": "misspelt as another word",
    "TV": "wrong tense",
    "W": "wrong word order",
    "X": "wrongly formed negative",
    # ERRANT
    "UNK": "error left uncorrected",
    # NUCLE and the CoNLL shared tasks
    "ArtOrDet": "article or other determiner",
    "Cit": "poor citation",
    "Mec": "spelling, punctuation or capitals",
    "Nn": "wrong singular or plural",
    "Npos": "wrong possessive",
    "Others": "other error",
    "Pform": "wrong form of pronoun",
    "Pref": "unclear or wrong pronoun reference",
    "Prep": "preposition",
    "Rloc-": "unnecessary word or phrase",
    "Sfrag": "sentence fragment",
    "Smod": "dangling modifier",
    "Spar": "faulty parallel structure",
    "Srun": "run-on sentence",
    "Ssub": "faulty subordinate clause",
    "SVA": "subject-verb agreement",
    "Trans": "linking word",
    "Um": "unclear meaning",
    "V0": "missing verb",
    "Vform": "wrong form of verb",
    "Vm": "modal verb",
    "Vt": "wrong tense",
    "Wa": "wrongly used acronym",
    "Wci": "wrong collocation or idiom",
    "Wform": "wrong form of a word",
    "WOadv": "misplaced adjective or adverb",
    "WOinc": "wrong word order",
    "Wtone": "too formal or informal",
}


def plain_name(code: str) -> str:
    """A code of any other scheme stays as it is."""
    return _NAMES.get(code, code)
