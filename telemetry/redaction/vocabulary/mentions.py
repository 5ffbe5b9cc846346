"""The words around a person who is spoken of."""

from telemetry.redaction.folding import words_of

RELATIONS = words_of("""wife husband spouse partner fiance fiancee girlfriend boyfriend son daughter kid child baby
    mother father mom mum dad brother sister aunt auntie uncle cousin niece nephew grandma grandpa grandmother
    grandfather grandson granddaughter friend buddy roommate flatmate neighbor neighbour colleague coworker boss
    landlord landlady caregiver carer driver technician dentist therapist stylist lawyer payee recipient beneficiary
    esposa esposo marido hijo hija hermano hermana madre padre amigo amiga femme mari fils fille frère soeur mère père
    ehefrau ehemann sohn tochter bruder schwester patni pati beti bhai behen""")
PEOPLE = RELATIONS | words_of("person host guest patient passenger customer caller doctor holder")
# Before a name these are a part of what the person is called, as in "Aunt Ida".
KIN_TITLES = words_of("aunt auntie uncle grandma grandpa")
PROFESSIONS = words_of("dr doctor doc prof professor nurse officer docteur doktor doctora dra")
HONORIFICS = words_of("mr mrs ms miss mister")
# A person may follow each of these words.
PREPOSITIONS = words_of("to for with from of by about under")
VERBS = words_of("""email mail text message call phone ring tell ask remind invite meet contact send pay give owe add
    include cc has did let""")
SPEAKING = words_of("speak speaking spoke spoken talk talking talked chatted")
# A speaker may call the listener by name after each of these words.
ADDRESSING = words_of("hi hello hey morning afternoon evening bye goodbye thanks so okay ok alright well sorry uh um")
# A word before one of these is a verb, however it is spelled.
OBJECTS = words_of("a an the my your our his her their it this that me them some any")
# So is a word after one of these and "to".
BEFORE_INFINITIVES = words_of("able going have how like need possible supposed trying unable want wanted way")
NAMING = words_of("name named names")
# A person may stand before each of these words.
DEEDS = words_of("sent emailed texted called said told asked needs wants")
BELONGINGS = words_of("""account checking savings email emails phone number office address birthday party wedding
    appointment booking reservation message card prescription contact house""")
CURRENCIES = words_of("money dollars bucks euros pounds quid rupees")
MONEY = CURRENCIES | words_of("funds payment payments transaction transactions debit standing amount checking savings")
BOOKINGS = words_of("booking bookings booked book reservation reservations reserved table appointment listed party")
# A sentence with one of these is about dealings between people, so that an uncommon name in it is a person's.
DEALINGS = (
    MONEY
    | BOOKINGS
    | words_of("""email emails mail text message messages call calls phone contact number send sent sending share
    sharing reply forward tell ask remind reminder invite meet meeting meetings lunch dinner coffee date conversation
    talk speak spoke event events calendar schedule cancel pay paid owe transfer transaction account request
    birthday wedding gift prescription""")
)
# A name near one of these is more likely an artist's or a title than a private person's.
MEDIA = words_of("""movie movies film films song songs album albums track music playlist play playing watch listen
    directed director starring stars actor actress acted cast singer sung artist band concert novel author podcast
    episode subtitles""")
# A name that ends in one of these, or stands before it, is a venue's.
VENUES = words_of("""airport station school university college museum stadium bridge inn suites lodge resort grill
    kitchen bar bistro diner tavern lounge house garden gardens park plaza square mall theater theatre cinema cinemas
    arena library church county city beach valley heights bay lake springs apartments tower""")
NOT_BEFORE_PEOPLE = words_of("a an san santa saint st sainte fort port lake mount")
