"""The words of a postal address."""

from telemetry.redaction.folding import words_of

STREETS = words_of("""street st road rd avenue ave av boulevard blvd lane ln crescent terrace parkway pkwy highway
    hwy mews marg nagar colony vihar enclave रोड मार्ग नगर कॉलोनी विहार apartments society residency chowk puram
    turnpike expressway freeway esplanade cres tce अपार्टमेंट सोसाइटी चौक""")
# These are everyday words too, as in "a two hour drive".
AMBIGUOUS_STREETS = words_of("""drive dr court ct place pl way close row circle cir square sq gardens grove hill
    park trail walk loop alley plaza ridge rise green heights view crossing pike run path parade quay wharf
    broadway reach hollow bend cove landing meadow meadows commons vale croft glen knoll trace bluff creek circuit
    towers layout estate cottages villas approach mount ter trl cv""")
LEADING_STREETS = words_of("""calle avenida av avda paseo plaza carrera camino carretera ronda calzada travesía
    glorieta rambla rue avenue boulevard bd allée impasse chemin quai cours place route""")
GERMAN_STREETS = ("straße", "strasse", "str", "weg", "platz", "allee", "gasse", "damm", "ufer", "chaussee", "steig")
DWELLINGS = words_of("""apartment apt flat unit suite ste floor fl building bldg block house plot sector phase box
    number no zip code postcode piso puerta planta portal número departamento depto apartamento colonia izquierda
    derecha bajo primero segundo tercero cuarto quinto código postal appartement étage bâtiment bis ter cedex
    wohnung stock hausnummer nummer makan gali pin pincode मकान गली सेक्टर फ्लैट नंबर ब्लॉक tower wing lot room
    level villa etage og bloque escalera interior manzana""")
PLACE_WORDS = words_of("""north south east west upper lower new old great little main high long first second third city
    town beach lake river spring springs falls valley bay port fort mount saint san market church station mill bridge
    norte sur oeste vía king queen school water garden white red blue black""")
PLACE_JOINERS = words_of("""in de del la las los el du des d' l' le les à en am an der im upon of den dem zur zum
    près near opposite""")
STATES = sorted(
    word.upper()
    for word in words_of("""ak al ar az ca co ct dc de fl ga hi ia id il in ks ky la ma md me mi mn mo ms mt nc nd ne nh
        nj nm nv ny oh ok or pa pr ri sc sd tn tx ut va vt wa wi wv wy""")
)
