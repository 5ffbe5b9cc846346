"""Keys, tokens and passwords."""

import re
from collections.abc import Iterator

from telemetry.redaction.finding import Finding, found
from telemetry.redaction.folding import MASK, words_of
from telemetry.redaction.passage import Passage
from telemetry.redaction.vocabulary.cues import COPULAS, PREPOSITIONS
from telemetry.redaction.vocabulary.english import is_english
from telemetry.redaction.vocabulary.everyday import CLAUSE_WORDS, EVERYDAY, EVERYDAY_ENDINGS, GRAMMAR
from telemetry.redaction.vocabulary.numbers import FILLERS, VALUES

PREFIXES = (
    r"(?:sk|pk|rk)[-_](?:live|test|proj|ant|lf|or|car|svcacct)[-_]|sk[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-"
    r"|hf_|gsk_|xai-|pplx-|r8_|npm_|pypi-|whsec_|shp(?:at|ss)_|dop_v1_|lsv2_|nvapi-|ya29\.|GOCSPX-|SG\.|AIza"
)
SIGN = rf"(?:^|[^a-z0-9])(?:(?:{PREFIXES.lower()})[\w.-]{{16}}|a[ks]ia\w{{16}}|eyj|(?:bearer|basic|token) +\S{{8}})"
SIGN += r"|(?:key|token|secret|credentials?)(?: is| was| to|:)? [\"'`]?[a-z0-9]{16}"
SIGN += r"|://[^\s/@]*:[^\s/]*@|private key|hooks\.slack\.com|[?&](?:sig|key|code|x-\w+-signature|signature)="
SIGN += r"| (?:-u|--user) \S+:"
TOKEN = re.compile(
    rf"""(?<![A-Za-z0-9])(?<![\w-][_-])(?:(?:{PREFIXES})(?=[\w.-]{{0,80}}[0-9A-Z])[\w-]{{16,}}(?:\.[\w-]{{16,}})*
        | A[KS]IA[A-Z0-9]{{16}}\b | eyJ[\w-]{{8,}}+\.[\w-]{{2,}}+(?:\.[\w-]*+){{1,3}})
    | -----BEGIN[A-Z ]{{0,20}}PRIVATE\ KEY[A-Z ]{{0,8}}-----(?s:.*?)(?:-----END[A-Z ]{{0,40}}-----|\Z)""",
    re.VERBOSE | re.ASCII,
)
INTRODUCED = re.compile(
    r"""\b(?:bearer|basic|token)\ +([\w~+/.-]{8,}+=*)
    | ://[^\s/@:]{0,80}:([^\s/]{1,200})@
    | \ (?:-u|--user)\ ["']?[\w.@-]{1,80}:(?!\d+\s)([^\s"'$][^\s"']{2,200})
    | (?<!cache\ )(?<!idempotency\ )(?<!public\ )(?<!primary\ )(?<!page\ )
      (?<![a-z])(?:key|token|secret|credentials?)(?:\ is|\ was|\ to|:)?\ ["'`]?
      (?=[a-z]{0,40}\d)([a-z0-9]{20,}+)(?![\w/-])
    | hooks\.slack\.com/services/([\w/]+)
    | [?&](?:sig|key|code|x-\w{1,8}-signature|signature)=([\w%~+/.-]{16,})""",
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
TYPED = re.compile(r"""["'“‘`]([^"'”’`\n]{3,100})["'”’`]|(\S{4,200}?)(?=[.,;]?(?:\s|$))""")
PASSWORD_SHAPED = re.compile(
    r"""\b(?:is|was|to|it's|tried|try|typed|typing|entered|use|using|with|es|est|ist|lautet)\ ["']?
    (?=\S{0,40}[a-z])(?=\S{0,40}\d)(?=\S{0,40}[A-Z!#$%&*@])([\w!#$%&*@^+?-]{7,40})(?=["']?[.,;]?(?:\s|$))""",
    re.VERBOSE,
)
CODE_SIGNS = re.compile(r"""[()\[\]]|["'],|: %""")
PASSWORD_REACH = 12
CAPITALS = re.compile(r",? with (?:a |an )?(?:capital|uppercase|big) [a-z]\b")
SETTING = frozenset({"to", "a", "en", "auf", "par"})
QUALIFYING = PREPOSITIONS | words_of("i we you they that")
HEDGES = words_of("it that should would will just now still actually okay ok yes yeah so well")
JUDGEMENTS = words_of(
    "demasiado inválido inválida válido válida trop invalide valide incorrect komplett ungültig entered"
)
ADVERBS = ("ly", "ement", "mente")
MOST_SPOKEN_WORDS = 24


def find_tokens(passage: Passage) -> Iterator[Finding]:
    text = passage.text
    for match in TOKEN.finditer(text):
        yield Finding(*match.span(), "secret")
    for match in INTRODUCED.finditer(text):
        group = match.lastindex or 0
        if group != 1 or looks_random(match[1]):
            start, end = match.start(group), match.start(group) + len(match[group].rstrip(".") or ".")
            yield Finding(start, end, "secret") if TOKEN.match(text, start) else secret(text, start, end)


def secret(text: str, start: int, end: int) -> Finding:
    return found(start, end, "secret", "literal", text[start:end])


def looks_random(value: str) -> bool:
    """Whether this could be a machine's credential rather than a word or a number."""
    has_inner_capitals = len(value) >= 12 and value[1:] != value[1:].lower() and value != value.upper()
    has_digits = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return len(value) >= 8 and " " not in value and (has_digits or has_inner_capitals)


def find_passwords(passage: Passage) -> Iterator[Finding]:
    for cue in passage.cues:
        if cue.kind != "secret" or passage.gaps[cue.stop] in ("_", "/", "-", "."):
            continue
        if CODE_SIGNS.search(passage.gaps[cue.stop]) or passage.gaps[cue.first] in ("_", "."):
            continue
        index = cue.stop
        if passage.words[index] in QUALIFYING:  # "The password for my account is ..."
            index = next((i for i in range(index, index + 5) if passage.words[i] in COPULAS), index)
        first = passage.skip(index, COPULAS, FILLERS, SETTING, HEDGES)
        is_stated = any(word in COPULAS or word in SETTING for word in passage.words[index:first])
        is_stated = is_stated or ":" in passage.gaps[first] or passage.words[first + 1] in ("hai", "है")
        is_beside = is_stated or passage.gaps[first].strip(" \"'") in ("", "-", "->", "=>", "→")
        if is_beside and first < passage.count and (finding := password_at(passage, first, is_stated)):
            yield finding
    if any(cue.kind == "secret" and passage.gaps[cue.stop] not in ("_", "/", "-") for cue in passage.cues):
        yield from _password_shaped(passage)


def _password_shaped(passage: Passage) -> Iterator[Finding]:
    """Finds a word such as `Giraffe_2290` near a mention of a password, in any word order."""
    for match in PASSWORD_SHAPED.finditer(passage.text):
        index = passage.index_at(match.start(1))
        near = (passage.cue_at(n) for n in range(max(index - PASSWORD_REACH, 0), index + PASSWORD_REACH))
        is_free = MASK not in passage.folded[match.start(1) : match.end(1)] and not passage.is_reference(index)
        if is_free and any(cue and cue.kind == "secret" for cue in near):
            yield secret(passage.text, *match.span(1))


def password_at(passage: Passage, first: int, is_stated: bool) -> Finding | None:
    """A typed password is one odd word. A spoken one, which must be announced, runs to the end of its clause."""
    words, start = passage.words, passage.start(first)
    lead = len(re.split(r"[\s:=,]", passage.gaps[first])[-1])
    typed = TYPED.match(passage.text, start - lead)
    if words[first][0] == MASK or re.search(r"[{\[(%<]", passage.gaps[first]) or passage.gaps[first + 1] == "://":
        return None
    if typed and MASK not in passage.folded[typed.start() : typed.end()]:
        value = typed[1] or typed[2]
        is_odd = re.search(r"[A-Za-z].*[\d!#$%&*@_^]+.|[A-Za-z].*[\d#$%&*]|[\d#$%&*@].*[A-Za-z]{2}", value) is not None
        if (is_stated and typed[1]) or (is_odd and (is_stated or len(value) >= 6)):
            return secret(passage.text, *typed.span(typed.lastindex or 0))
    stop = index = first
    while index < min(first + MOST_SPOKEN_WORDS, passage.count) and words[index][0] != MASK:
        if index > first and (passage.opens_sentence(index) or passage.cue_at(index)):
            break
        if words[index] in CLAUSE_WORDS and not _is_spelled(passage, index):
            break
        index = letter[1] if (letter := passage.letter_at(index)) else index + 1
        stop = stop if words[index - 1] in FILLERS else index
    is_remark = words[first] in EVERYDAY or words[first].endswith(EVERYDAY_ENDINGS)
    is_verb = words[first].endswith(("ed", "ing")) or words[first] in GRAMMAR
    has_substance = any(
        word in VALUES or not (word in EVERYDAY or (is_verb and is_english(word))) for word in words[first + 1 : stop]
    )
    is_judgement = words[first] in JUDGEMENTS or (words[first].endswith(ADVERBS) and len(words[first]) > 6)
    is_number = words[first].isdigit() and len(words[first]) > 3
    if stop == first or is_judgement or not (is_stated or is_number) or (is_remark and not has_substance):
        return None
    finding = passage.finding(first, stop, "secret", "words", passage.typed(first, stop))
    capitals = CAPITALS.match(passage.folded, finding.end)
    return finding._replace(end=capitals.end()) if capitals else finding


def _is_spelled(passage: Passage, index: int) -> bool:
    word, before, after = passage.words[index], passage.words[index - 1], passage.words[index + 1]
    if word in ("at", "oh"):
        return after in ("sign", "symbol") or after in VALUES or before in VALUES
    return len(word) == 1 and (len(after) == 1 or after in VALUES or after == "as" or before == "capital")
