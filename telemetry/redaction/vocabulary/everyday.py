"""Everyday words. A name, an address or a password that is said aloud ends where these begin."""

from telemetry.redaction.folding import words_of
from telemetry.redaction.vocabulary.numbers import FILLERS, UNITS

GRAMMAR = FILLERS | words_of("""a about above actually after again ago all almost already always am an and another
    any anymore anyone anything anyway are aren't around as at away back basically be because been before behind
    being below between both but by bye call called calling came can can't cannot could couldn't did didn't do does
    doesn't doing don't done down during each either else even ever every everything exactly for from get gets
    getting give go goes going gone gonna got had has hasn't have haven't having he hello her here hey hi him his
    hold hang how however i i'd i'll i'm i've if in inside instead into is isn't it it'll its just know last later
    let me mean might mine more most much must my myself near need needs neither never next no nope nor not nothing
    now of off oh ok okay on once only onto or other our ours out outside over please probably quite rather really
    right 's said same say says see send she should shouldn't since so some someone something soon sorry speaking
    spell spelled spelt still such sure than thank thanks that that'll the their them then there these they they're
    think this those though through till to today tomorrow tonight too under until up us use used very kinda sorta
    outta wanna gotta wait want wanted was wasn't we we'll we're we've well were what when where whether which
    while who whose why will with within without won't would wouldn't yeah yep yes yesterday yet you you'd you'll
    you're you've your yours alright certainly course maybe perhaps definitely absolutely totally completely
    currently apparently obviously honestly wrong incorrect invalid correct valid expired expiring locked blocked
    broken missing required reset changed forgotten lost stolen working failing rejected saved stored updated weak
    case unknown none null undefined true false empty optional different misspelled listed monday tuesday wednesday
    thursday friday saturday sunday noon asap moment regarding al algo antes aquí ahora así bien claro como con
    cuál cuando de del desde donde el ella en entonces era es esa eso esta estoy está favor gracias ha hasta hay
    hola hoy la las le llamo lo los mañana mi mis momento muy nada necesito nos para pero por porque puede puedo
    que quería quiero quisiera se ser sería sí sin sobre son soy su sus también te tengo tiene todo tu un una usted
    vale y ya yo incorrecta incorrecto correcta mal olvidado buenos buenas à ai au aujourd'hui aussi aux avant avec
    bonjour bonsoir c'est ça ce cette chez comme d' dans demain des donc du elle est et été être il j'ai j'aimerais
    j'appelle je l' les ma mais merci mes moi mon n'est ne non nous ou oui par parce pas peux plus pour pouvez qui
    quoi s'il sa sont suis sur très une veux voici voilà votre voudrais vous s'écrit appareil instant aber als auch
    auf aus bei bin bis bitte da danke das dass dem den der die doch ein eine einen er falsch für gern gerne guten
    habe haben hallo hat heute hier ich ihnen ihr ihre im ist ja jetzt kann klar können lautet leider mein meine
    meinen meiner mich mir mit möchte morgen nach nein nicht noch nur oder schon sehr sich sie sind über und uns
    vom von vor war wegen weil wenn wie wir wird würde zu zum zur abgelaufen gesperrt vergessen geschrieben aap
    aapka aapki aapko abhi apna apni aur bahut bata bataiye bhi bol chahiye gaya hai hain ho hoon hu hun hua hui ji
    jo ka kal kar karna ke ki ko koi kripya kya lekin main mai mera mere meri mujhe nahi nahin namaste pe raha rahi
    tha theek thi toh wala woh ye yeh galat bhool आप आपका आपकी आपको अभी अपना और बहुत बता बताइए भी बोल चाहिए गया है
    हैं हो हूं हुआ हुई जी जो का कल कर करना के की को कोई कृपया क्या लेकिन मैं में मेरा मेरे मेरी मुझे नहीं नमस्ते पर
    रहा रही से था ठीक थी तो वह यह ये गलत भूल lunes martes miércoles jueves viernes sábado lundi mardi mercredi
    jeudi vendredi samedi dimanche montag dienstag mittwoch donnerstag samstag sonntag goodbye gon na""")

CLAUSE_WORDS = GRAMMAR - FILLERS

# A second word of this kind makes "this is Acme Dental" a business.
BUSINESSES = words_of("""air airlines airways auto bakery bank billing cable cafe care center centre clinic club co
    company corp customer dental department desk dispatch electric energy express financial fitness foods gas group
    health healthcare hospital hotel inc insurance labs law llc logistics ltd market medical mobile motors mutual
    office pharmacy pizza pizzeria plumbing power realty reception rentals restaurant sales salon security service
    services shop solutions spa store studio support systems team tech telecom travel utilities wireless gmbh praxis
    traders associates partners industries enterprises holdings labs bros brothers credit union
    banco clínica banque cabinet assistant ai bot agent""")

EVERYDAY = (
    GRAMMAR
    | UNITS
    | BUSINESSES
    | words_of("""via able absurd acceptable account add address afraid afternoon ahead allergic
        alone amazing angry annoyed answer app appointment ask available aware awesome awful bad balance best
        better big bill bit black blue book booking brilliant bring business busy buy cancel car card certain
        change charge cheap check clear close code cold come comfortable confirm confident contact cool crazy
        critical curious cut date deal delivery details difficult disabled double drive due early easy eligible
        email emergency end enough error evening excellent expensive extra fair familiar family fantastic far fast
        fed few file final find fine first fix follow form forward free friend front full fun funny furious glad
        good grateful great green guess half happy hard head hear help helpful high holder home hot house huge
        hungry husband idea ill important impossible information insane internet issue item job keep kind large
        late leave left less life light likely line link list little live local long look lot love low mad mail
        make man manager many matter medium meeting member message mind money morning mother move name nervous new
        nice night nonsense normal note number nuts odd old online open order outrageous overdue owner paid parcel
        part password past pay payment perfect person phone pick place plan plus point poor positive possible
        pregnant premium pretty price private problem product put question quick read ready real reason receipt red
        refund remember repeat report request return ridiculous room rude run sad safe second serious set short
        show sick side sign silly simple single sir slow small sort sound stand standard start status stop strange
        stuck stupid super system table take talk tell terrible test text thing third ticket time tired top total
        trouble try turn type unable unacceptable unfair unhappy unsure update upset urgent useful useless usual
        visit way website weird welcome white whole wife wonderful word work worse worst write yellow madam ma'am
        everyone guys folks mom dad son daughter brother sister doctor anonymous user caller guest string american
        british canadian english french german indian irish italian mexican spanish australian chinese european
        diabetic vegan vegetarian deaf blind senior student retired married january february march july september
        october november december will mark rose grace hope faith joy may april june august pat sue rob chase grant
        frank rich dawn penny summer young brown king hall wood cook bell hill stone gold silver cliente nuevo
        nueva titular pedido factura cuenta problema ayuda cita tarjeta número nombre correo cancelar cambiar pagar
        saber hacer tarde tardes noches mismo misma señor señora dueño alérgico alérgica mayor client nouveau
        nouvelle désolé désolée content contente ravi ravie commande facture compte problème aide carte nom sûr
        sûre prêt prête déjà toujours encore vraiment allé malade retard intéressé intéressée monsieur madame
        titulaire parfait bon bonne né née d'accord accord là kunde kundin neu gut tag abend bestellung rechnung
        konto frage termin karte hilfe müde krank sicher zufrieden unterwegs zuhause alles etwas nichts kein keine
        wieder gerade herr frau geboren schluss ende naam paisa paise madad samasya ghar kaam baat dhanyavad
        shukriya accha acha pareshan grahak likh likhiye नाम पैसे मदद समस्या घर काम बात धन्यवाद शुक्रिया अच्छा
        परेशान ग्राहक लिख लिखिए बदलना बताएं wifi voicemail login logout signup username offline broadband bluetooth
        iphone ipad android google amazon netflix paypal microsoft apple samsung whatsapp facebook uber asthmatic
        anxious bullshit crap autopay chatbot japanese portuguese polish dutch scottish welsh korean brazilian
        african asian muslim jewish catholic usuario usuaria propietario propietaria estudiante jubilado jubilada
        socio socia enfadado molesto abonné abonnée propriétaire locataire mécontent mécontente déçu déçue étudiant
        inquiet niemand jemand ziemlich wirklich echt ganz genervt verärgert enttäuscht mieter mieterin
        rentner bereits immer seit autumn olive sage pearl violet jade drew skip rod sandy cliff gene wade hunter
        ivy willow iris hazel earl glen poppy daisy dale mercedes milan georgia dakota chelsea sherry rosemary
        chosen""")
)
# Endings of English words that are seldom those of a name.
EVERYDAY_ENDINGS = ("ing", "ed", "ly", "ous", "ful", "able", "ible", "tion", "sion", "ment", "ness", "less", "ive")
