"""Number words, and the words that stand among and after them."""

from telemetry.redaction.folding import listed, words_of


def _count(listing: str, first: int = 0, step: int = 1) -> dict[str, int]:
    """Successive values for a list in which `/` separates spellings of one number."""
    return {word: first + step * n for n, entry in enumerate(listed(listing).split()) for word in entry.split("/")}


def _german() -> dict[str, int]:
    small = _count("""null eins/ein zwei/zwo drei vier fünf/fuenf sechs sieben acht neun zehn elf zwölf/zwoelf dreizehn
        vierzehn fünfzehn/fuenfzehn sechzehn siebzehn achtzehn neunzehn""")
    tens = _count("zwanzig dreißig/dreissig vierzig fünfzig/fuenfzig sechzig siebzig achtzig neunzig", 20, 10)
    units = {word: value for word, value in small.items() if 0 < value < 10 and word != "eins"}
    return small | tens | {f"{unit}und{ten}": units[unit] + tens[ten] for unit in units for ten in tens}


GERMAN = _german()
_GERMAN_HUNDREDS = _count("hundert/einhundert zweihundert dreihundert vierhundert fünfhundert", 100, 100)
_GERMAN_HUNDREDS |= _count("sechshundert siebenhundert achthundert neunhundert", 600, 100)
_GERMAN_HUNDREDS |= {"neunzehnhundert": 1900, "zweitausend": 2000}
GERMAN_COMPOUNDS = _GERMAN_HUNDREDS | {
    head + tail: high + low for head, high in _GERMAN_HUNDREDS.items() for tail, low in GERMAN.items() if low
}
BY_LANGUAGE = {
    "en": _count("""zero/oh/o/nought/naught one two three four five six seven eight nine/niner ten eleven twelve
        thirteen fourteen fifteen sixteen seventeen eighteen nineteen""")
    | _count("twenty thirty forty/fourty fifty sixty seventy eighty ninety hundred", 20, 10)
    | {"thousand": 1000},
    "es": _count("""cero uno/un/una dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince
        dieciséis diecisiete dieciocho diecinueve veinte veintiuno/veintiún veintidós veintitrés veinticuatro
        veinticinco veintiséis veintisiete veintiocho veintinueve""")
    | _count("treinta cuarenta cincuenta sesenta setenta ochenta noventa", 30, 10)
    | _count("cien/ciento doscientos trescientos cuatrocientos quinientos seiscientos setecientos", 100, 100)
    | _count("ochocientos novecientos mil", 800, 100),
    "fr": _count("zéro un/une deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize")
    | _count("vingt/vingts trente quarante cinquante soixante septante huitante/octante nonante cent/cents", 20, 10)
    | {"mille": 1000},
    "de": GERMAN | GERMAN_COMPOUNDS | {"tausend": 1000},
    "hi": _count("""shunya/shoonya/sunya/shuny/sifar/jeero/zero ek do teen/tin char/chaar paanch/panch/paach/pach
        chhe/chhah/chah/che/cheh/chheh/chhai/chha/chhay saat/sat aath/ath/aat nau/nao das/dus gyarah/gyara
        barah/baarah/bara terah/tera chaudah/chauda pandrah/pandra solah/sola satrah/satra atharah/athara/attharah
        unnis/unnees/unees bees/bis ikkis/ikkees bais/baees/baais teis/teees chaubis/chaubees
        pachis/pachees/pachchis chhabbis/chabbis/chhabbees sattais/sattaees atthais/athais/atthaees untis/untees
        tees/tis iktis/ikattis/iktees battis/battees taintis/taintees chauntis/chautis paintis/paintees
        chhattis/chattis saintis adtis/artis untalis/untaalis chalis/chaalis/chalees iktalis bayalis/byalis
        taintalis chauvalis/chawalis paintalis/paintaalis chhiyalis saintalis adtalis/artalis unchas/unchaas
        pachas/pachaas ikyavan/ikyawan bavan/baavan/bawan tirpan chauvan/chauwan pachpan chhappan/chappan
        sattavan/sattawan atthavan/athawan unsath saath/sath iksath basath/baasath tirsath chausath/chaunsath
        painsath chhiyasath sadsath/sarsath adsath/arsath unhattar sattar ikhattar bahattar tihattar chauhattar
        pachhattar/pachattar chhihattar satattar/sathattar athattar/athhattar unasi/unnasi assi ikyasi bayasi
        tirasi chaurasi pachasi/pachaasi chhiyasi sattasi/satasi atthasi/athasi navasi/nawasi nabbe
        ikyanve/ikyanave banve/baanve/banave tiranve/tiranave chauranve/chauranave pachanve/pachanave
        chhiyanve/chhiyanave sattanve/sattanave atthanve/atthanave/athanve ninyanve/ninyanave sau""")
    | _count("""शून्य/जीरो/सिफर एक/वन दो/टू तीन/थ्री चार/फोर पांच/पाच/फाइव छह/छः/छे/छ/छै/सिक्स सात/सेवन आठ/एट
        नौ/नाइन दस ग्यारह बारह तेरह चौदह पंद्रह/पन्द्रह सोलह सत्रह अठारह/अट्ठारह उन्नीस बीस इक्कीस बाईस/बाइस
        तेईस/तेइस चौबीस पच्चीस छब्बीस सत्ताईस/सत्ताइस अट्ठाईस/अट्ठाइस उनतीस/उन्तीस तीस इकतीस/इकत्तीस बत्तीस तैंतीस
        चौंतीस पैंतीस छत्तीस सैंतीस अड़तीस उनतालीस चालीस इकतालीस बयालीस तैंतालीस चौवालीस/चवालीस पैंतालीस छियालीस
        सैंतालीस अड़तालीस उनचास पचास इक्यावन बावन तिरपन चौवन पचपन छप्पन सत्तावन अट्ठावन उनसठ साठ इकसठ बासठ तिरसठ
        चौंसठ पैंसठ छियासठ सड़सठ अड़सठ उनहत्तर सत्तर इकहत्तर बहत्तर तिहत्तर चौहत्तर पचहत्तर छिहत्तर सतहत्तर अठहत्तर
        उन्यासी/उनासी अस्सी इक्यासी बयासी तिरासी चौरासी पचासी छियासी सत्तासी अट्ठासी नवासी नब्बे इक्यानवे/इक्यानबे
        बानवे/बानबे तिरानवे/तिरानबे चौरानवे/चौरानबे पचानवे/पंचानवे छियानवे/छियानबे सत्तानवे/सत्तानबे
        अट्ठानवे/अट्ठानबे निन्यानवे/निन्यानबे सौ""")
    | {"hazaar": 1000, "hazar": 1000, "हजार": 1000},
}
VALUES = {word: value for words in BY_LANGUAGE.values() for word, value in words.items()}
# Also ordinary words in one of the languages, so they count only beside a number word of their own language.
AMBIGUOUS = words_of("""o oh un una une once ein null elf cent cents sept seize mil do teen tin char che sat aat
    das dus bara tera sola bees bis bais tees tis saath sath sau pach ath chah chha दो एट वन टू""")
MISHEARD = {"to": "2", "too": "2", "for": "4", "won": "1", "ate": "8", "tree": "3"}
REPEATS = _count("double/doble/doppel/doppelt/dabal/डबल triple/treble/dreifach/tripal/ट्रिपल quadruple", 2)
TIMES = words_of("times veces fois mal baar बार")
AND = words_of("and y et und")
PLUS = words_of("plus más प्लस")
DOTS = words_of("dot point period punto punkt डॉट डाट बिंदु")
FILLERS = words_of("""um umm uh ohh uhh uhm er erm ah ahh eh ehm em hmm hm mm mmm like este pues bueno euh heu bah
    alors äh ähm aeh aehm öh also matlab yaani haan मतलब अं उम हां""")
# "Ben" is a name, and a French filler before these words.
AFTER_BEN = words_of("oui non c'est je j'ai alors euh heu voilà mon ma il elle moi écoutez attendez ça si")
# What a caller may say between two parts of one number.
BRIDGES = (
    FILLERS
    | AND
    | words_of("""dash hyphen space slash then sorry no wait i mean okay ok yeah so next it's it 's that
        followed by comma let me see hold hang on guion luego después perdón tiret puis ensuite pardon strich
        bindestrich dann nein phir fir aur फिर और you got right ben oops actually rather alright""")
)
UNITS = words_of("""dollar dollars buck bucks cent cents euro euros pound pounds quid pence rupee rupees rupaye rupay
    rupaiye rs peso pesos dólares francs usd eur gbp inr percent prozent second seconds sec secs ms minute minutes min
    mins hour hours hrs day days week weeks month months year years o'clock pm times tries attempts tokens characters
    chars bytes kb mb gb hz khz points miles mile km meters metres feet kg grams lbs inch inches items units pieces
    tickets people guests seats nights calls users customers requests rows records messages words steps digit digits
    million billion lakh crore segundos minutos horas días semanas meses años veces personas dígitos cifras secondes
    heures heure jours semaines mois ans fois personnes chiffres sekunden minuten stunden uhr tage tagen wochen monate
    monaten jahre jahren mal personen stück ziffern ghante ghanta din hafte mahine saal baar baje ank
    रुपये रुपए रुपया मिनट घंटे दिन हफ्ते महीने साल बार बजे अंक""")

_GERMAN_ORDINALS = {word + ("t" if value < 20 else "st"): value for word, value in GERMAN.items() if 1 < value < 32}
_GERMAN_ORDINALS |= {"erst": 1, "dritt": 3, "siebt": 7, "acht": 8}
ORDINALS = (
    _count(
        """first/primero/premier/pehli/पहली second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
        thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""",
        1,
    )
    | {"thirtieth": 30}
    | {stem + ending: value for stem, value in _GERMAN_ORDINALS.items() for ending in ("e", "en", "er", "em")}
    | {f"{day}{ending}": day for day in range(1, 32) for ending in ("st", "nd", "rd", "th", "er", "o")}
)
MONTHS = _count(
    """january/jan/enero/janvier/januar/jänner/janvari/janwari/जनवरी
    february/feb/febrero/février/februar/farvari/farwari/फरवरी march/mar/marzo/mars/märz/maerz/मार्च
    april/apr/abril/avril/aprail/अप्रैल may/mayo/mai/मई june/jun/junio/juin/juni/joon/जून
    july/jul/julio/juillet/juli/julai/जुलाई august/aug/agosto/août/agast/अगस्त
    september/sep/sept/septiembre/setiembre/septembre/sitambar/सितंबर/सितम्बर
    october/oct/okt/octubre/octobre/oktober/aktubar/अक्टूबर/अक्तूबर november/nov/noviembre/novembre/navambar/नवंबर/नवम्बर
    december/dec/dez/diciembre/décembre/dezember/disambar/दिसंबर/दिसम्बर""",
    1,
)
