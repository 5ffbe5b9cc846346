"""How letters and signs are said aloud."""

from telemetry.redaction.folding import fold, phrases_of, words_of
from telemetry.redaction.vocabulary.numbers import DOTS

_ALPHABETS = words_of("""alpha alfa bravo charlie delta echo foxtrot golf hotel india juliet juliett kilo lima mike
    november oscar papa quebec romeo sierra tango uniform victor whiskey whisky xray yankee zulu""")
_LETTER_NAMES = """ay:a bee:b cee:c dee:d ee:e gee:g aitch:h jay:j kay:k ess:s tee:t vee:v zed:z zee:z efe:f hache:h
    jota:j ele:l eme:m ene:n erre:r ese:s uve:v equis:x zeta:z ए:a बी:b सी:c डी:d ई:e एफ:f जी:g एच:h आई:i जे:j एल:l
    एम:m एन:n पी:p आर:r एस:s टी:t यू:u वी:v"""
LETTERS = (
    {letter: letter for letter in "abcdefghijklmnopqrstuvwxyz"}
    | {word: word[0] for word in _ALPHABETS}
    | dict(entry.split(":") for entry in fold(_LETTER_NAMES).split())
)
AS_IN = phrases_of("as in, as, for, like, like in, de, como, como en, comme, comme dans, wie, wie in, se, जैसे")
AT = words_of("@ at ät att arroba arobase arrobase klammeraffe एट ऐट")
AT_TAILS = words_of("the rate of sign symbol zeichen द दि दी रेट")
SIGNS = DOTS | words_of("""underscore under score dash hyphen minus plus guion bajo medio barra tiret bas trait union
    unterstrich bindestrich strich अंडरस्कोर डैश""")
TOP_LEVEL_DOMAINS = words_of("""com net org edu gov mil int info biz io co me ai app dev xyz tech online email mail
    cloud uk us ca au nz ie in de at ch fr be es mx ar cl pe it nl pt br se no dk fi pl eu za sg jp cat example
    test कॉम काम इन नेट ऑर्ग को""")
MAIL_PROVIDERS = words_of("""gmail googlemail yahoo ymail hotmail outlook icloud aol proton protonmail fastmail gmx
    zoho comcast btinternet rediffmail rediff wanadoo laposte posteo yandex जीमेल याहू हॉटमेल आउटलुक""")
