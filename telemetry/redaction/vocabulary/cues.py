"""Phrases that say what a nearby value is. Where two overlap, the longer counts."""

from telemetry.redaction.folding import phrases_of, words_of

_LISTS = {
    "card": """card, cards, cc, visa, mastercard, master card, amex, american express, discover, maestro, rupay,
        debit, long number, digits on the front, number on the front, sixteen digit, sixteen digits, 16 digit,
        16 digits, cardnumber, tarjeta, carte, cb, karte, kreditkarte, kartennummer, kreditkartennummer, कार्ड,
        pan, diners, jcb, unionpay, plastic, card no, girocard, क्रेडिट, डेबिट""",
    "phone": """phone, telephone, tel, ph, mobile, mob, cell, cellphone, landline, fax, whatsapp, sms, callback,
        call back, call me, call you, call him, call her, call us, call on, call at, ring me, ring you, text me,
        text you, reach me, reach you, reach him, reach her, reached, reachable, contact me, contact you,
        get me on, contact number, home number, work number, direct line, caller id, calling from, dial,
        answering at, messages to, my registered, area code, country code, sip, phonenumber, teléfono, telefónico,
        móvil, celular, llámame, llámeme, llamarme, llámenme, llamarle, llamarlo, llamarla, localizarme,
        contactarme, número de contacto, téléphone, portable, fixe, appelez moi, rappelez moi, appelle moi,
        me rappeler, m'appeler, me joindre, vous joindre, vous rappeler, joignable, telefon, telefonnummer,
        rufnummer, rückrufnummer, rückruf, handy, handynummer, mobilnummer, festnetz, festnetznummer, erreichen,
        erreichbar, rufen sie mich, ruf mich, fon, call karo, call kijiye, call karein, call karna, call kar, फोन,
        मोबाइल, कॉल, संपर्क, व्हाट्सएप, wa me, phone me, get me at, get hold of me, try me on, try me at, buzz me,
        message me, text it to, texts to, daytime number, evening number, office number, best number, good number,
        call back on, móviles, cel, tlf, tfno, whats app, márcame, márqueme, contáctame, me contacter,
        contactez moi, vous contacter, mobil, durchwahl, zurückrufen, anrufen unter, sampark,
        number on the account, number on your account, number on my account, number on file, number associated,
        number linked, number registered, you reached, get in touch, get ahold of, get hold of you,
        where should i text, where can i text, alternate number, alternative number, secondary number,
        primary number, personal number, backup number, preferred number, direct number, main number,
        emergency number, forwarding number, temporary number, current number, previous number, day number,
        de rappel, de casa, de trabajo, de l'appelant, caller number, fijo, ligne directe""",
    "ssn": """ssn, s s n, ss, social, social security, socials, social insurance, national insurance, ni number,
        national id, tax id, taxpayer id, itin, seguro social, seguridad social, dni, nie number, curp,
        sécurité sociale, sécu, sozialversicherungsnummer, rentenversicherungsnummer, steuer id,
        steueridentifikationsnummer, aadhaar, aadhar, adhaar, आधार, tax i d, taxpayer number,
        taxpayer identification, tax identification, tax file number, soc sec, sosh, sin number, nino, nif, nss,
        steuernummer, pan card, pan number, s s""",
    "iban": """iban, i ban, i b a n, bank account, bank details, checking account, savings account, routing number,
        sort code, cuenta bancaria, clabe, compte bancaire, rib, kontonummer, bankverbindung, bank khata,
        khata number, khata sankhya, बैंक खाता, खाता संख्या, खाता नंबर, आईबैन, which account, what account,
        account details, bank transfer, wire to, wire it to, direct debit, número de cuenta, coordonnées bancaires,
        compte iban, ifsc""",
    "pin": """pin, p i n, pin code, pincode, mpin, cvv, ccv, cvv2, cvc, cvc2, cv2, csc, c v v, c v c, otp, o t p,
        passcode, pass code, security code, security number, security digits, verification code,
        verification number, one time code, one time password, one time passcode, access code, auth code,
        authentication code, authenticator, login code, sign in code, sms code, text code, 2fa, mfa, two factor,
        digit code, door code, gate code, alarm code, unlock code, secret code, recovery code, backup code,
        code you sent, code you texted, code you just, code we sent, code we texted, code we just, code i sent,
        code i just, code i got, code i received, code from the text, code on the back, code on the front,
        digits on the back, numbers on the back, number on the back, digits from the back, three digits, 3 digits,
        three numbers, back of the card, back of your card, back of my card, tres números, del reverso, al dorso,
        au dos, drei ziffern, der rückseite, ke peeche, के पीछे, código de seguridad, código de verificación,
        código de acceso, código secreto, número secreto, código que me, código que le, nip, tres dígitos,
        code de sécurité, code de vérification, code secret, code confidentiel, code d'accès, code reçu,
        code que j'ai, code à usage unique, cryptogramme, trois chiffres, geheimzahl, geheimnummer, prüfziffer,
        prüfnummer, kartenprüfnummer, sicherheitscode, bestätigungscode, verifizierungscode, einmalcode,
        zugangscode, die tan, meine tan, ihre tan, suraksha code, पिन, ओटीपी, सीवीवी, सुरक्षा कोड, सत्यापन कोड,
        वेरिफिकेशन कोड, cid, cvn, c i d, card code, card verification, signature strip, signature panel,
        last three, one time pin, 2fa token, 2fa code, mfa token, mfa code, totp, two step, activation code,
        reset code, entry code, keypad code, lockbox code, buzzer code, passkey, puk, digit number on the back,
        digit pin, code in the text, code in the email, code from the email, code from the app, code from my phone,
        code on my phone, code that came, code you gave, code they sent, code they texted, clave de acceso,
        clave dinámica, código de confirmación, código sms, de atrás, code de confirmation, code de validation,
        code sms, digicode, sms tan, tan lautet, freischaltcode, aktivierungscode, einmalpasswort, teen ank,
        तीन अंक, flip it, flip the card, flip your card, turn it over, turn the card, turn your card, reverse of,
        three on the back, four on the front, ones on the back, code aus der, code per sms, code du sms,
        código del mensaje, código recibido, digit one time, digit security, digit verification,
        telephone banking number, combination is, lock combination, lockbox, keypad, they texted, you texted,
        number you sent, number they sent, confirmation pin, temporary code, sign on code, verification pin,
        safe code, garage code, door pin, back says, back reads""",
    "code": """code, text say, text says, text it says, text said, message say, message says, texted me, to verify,
        to sign in, to log in, código, कोड, six digits, six digit, 6 digits, 6 digit, seis dígitos, six chiffres,
        sechs ziffern, sechsstellige, sechsstelligen, you sent me, just got, to confirm, to authenticate,
        to unlock, to login, got the text, got a text, sent you a text""",
    "number": "number, num, nr, número, numéro, nummer, nambar, sankhya, नंबर, नम्बर, संख्या",
    "dob": """dob, d o b, date of birth, birth date, birthdate, birthday, bday, b day, born, year of birth,
        nacimiento, nací, nacido, nacida, nació, naciste, cumpleaños, naissance, né le, née le, suis né, suis née,
        vous né, vous née, anniversaire, geboren, geb, geburtsdatum, geburtstag, janm, janam, janmtithi, janmdin,
        janamdin, paida, जन्म, जन्मतिथि, जन्मदिन, पैदा, बर्थ, b date, birthdates, fecha de nac, nacer, ddn,
        jahrgang, janmatithi, janma, जन्मतारीख, patient b""",
    "email": """email, e mail, mail, emails, email address, e mail address, mail address, email id, mail id, correo,
        dirección de correo, courriel, adresse mail, adresse e mail, adresse email, adresse électronique, mail adresse,
        e mail adresse, email adresse, mailadresse, emailadresse, ईमेल, मेल, ईमेल पता""",
    "ip": "ip, i p, ip address, i p address, dirección ip, adresse ip, ip adresse, mac address, web address, आईपी",
    "secret": """password, pass word, passphrase, pass phrase, passwd, pwd, secret word, memorable word,
        security word, security answer, secret answer, api key, secret key, access key, access token, contraseña,
        clave, mot de passe, passwort, kennwort, पासवर्ड, security question, secret question, secret phrase,
        security phrase, code word, codeword, safe word, memorable place, verbal password, wifi key, network key,
        pw, pass is, pregunta de seguridad, question secrète, sicherheitsfrage""",
    "address": """address, live at, live on, live in, living at, lives at, reside at, moved to, moving to,
        you live, house number, apartment number, flat number, where are we sending, where are we shipping,
        where do you want it, where would you like it, what street, which street, street name,
        where should we send, where should we deliver, where should we ship, where should i send,
        where are we delivering, dirección, domicilio, vivo en, dónde vive, adresse, j'habite, habitez, anschrift,
        lieferadresse, rechnungsadresse, wohne, wohnen, hausnummer, mera pata, apna pata, aapka pata, ka pata,
        pura pata, poora pata, makan number, मेरा पता, अपना पता, आपका पता, का पता, पूरा पता, एड्रेस, मकान नंबर,
        ship to, ships to, shipped to, shipping to, ship it to, deliver to, delivered to, delivery to,
        deliver it to, send it to, mail it to, post it to, bill to, residing at, resides at, staying at,
        located at, pick me up at, pick me up from, living in, addr, vivimos en, envíelo a, enviar a, entregar en,
        habitons, livrer au, wohnhaft, liefern an, pata hai, पता है, you located, you staying, are you based,
        pick you up, where is the property, where should the, where do we send, where do i send,
        where shall, live over on, live over at, home is, house is""",
    "postcode": """zip, zip code, zipcode, postcode, post code, postal code, po box, p o box, código postal,
        code postal, postleitzahl, plz, postfach""",
    "name": """my name, your name, his name, her name, full name, first name, last name, middle name, family name,
        given name, maiden name, legal name, surname, the name's, name is, name's, name on the, name on your,
        name on my, under the name, under what name, what name, which name, whose name, in the name of, a name,
        name of the person, name of the patient, name of the guest, name of the host, name of the recipient,
        name please, name for the, customer name, caller name, patient name, cardholder, account holder,
        policyholder, policy holder, patient's name, speaking with, speaking to, talking to, talking with,
        who's calling, who is calling, who's this, who is this, who's speaking, me llamo, se llama, te llamas,
        mi nombre, su nombre, tu nombre, nombre completo, a nombre de, apellido, apellidos, con quién, m'appelle,
        appelez vous, vous appelez, mon nom, votre nom, quel nom, au nom de, nom de famille, prénom, mein name,
        ihr name, ihren namen, dein name, der name, den namen, welchen namen, vollständiger name,
        vollständigen namen, heiße, heisse, heißen, heissen, nachname, nachnamen, vorname, vornamen, familienname,
        mit wem, naam, kisse baat, नाम, i go by, known as, booked under, listed under, registered under,
        registered to, on behalf of, who am i, whom am i, who shall i say, who should i ask for,
        who is the booking for, who's it for, patient's full name, quién habla, quién llama, qui est à l'appareil,
        de la part de, wer spricht, kaun bol, कौन बोल, who should, who shall, who will, who do i, who would,
        who are you, moi c'est, they call me, people call me, everyone calls me, me dicen, nennen sie mich,
        and you are, appointment is for, who is this for, who is it for, who is that""",
    "spelling": """spell, spelled, spelt, spelling, is that written, is it written, you write that, you write it,
        deletrear, deletrearlo, épeler, buchstabieren""",
    "reference": """order, orders, tracking, invoice, ticket, reference, ref, confirmation, booking, reservation,
        case, claim, policy, serial, sku, part, item, product, model, account, acct, membership, member, loyalty,
        flight, train, room, seat, gate, extension, ext, transaction, receipt, shipment, parcel, package,
        consignment, barcode, isbn, imei, upc, ean, rma, po, quote, contract, meter, batch, lot, job, request,
        trace, span, id, pid, port, build, version, release, firmware, commit, error, status, fault, exit, promo,
        promotion, coupon, voucher, discount, gift card, loyalty card, library card, display, screen, ending, ends,
        expiry, expiration, expire, expires, caducidad, vencimiento, ablaufdatum, gültig, exp, total, amount,
        balance, price, cost, costs, fee, bill, limit, timestamp, ts, epoch, time, ms, ns, nano, duration, tokens,
        count, size, bytes, seed, offset, pnr, awb, prescription, pedido, orden, factura, seguimiento, referencia,
        reserva, localizador, vuelo, póliza, envío, cuenta, incidencia, descuento, importe, commande, facture,
        suivi, référence, dossier, colis, réservation, vol, contrat, erreur, montant, bestellung, bestellnummer,
        auftrag, auftragsnummer, rechnung, rechnungsnummer, sendung, sendungsnummer, kundennummer, vertragsnummer,
        buchungsnummer, flug, fehler, fehlercode, betrag, shikayat, ऑर्डर, आर्डर, टिकट, बुकिंग, ट्रैकिंग, शिकायत,
        बिल, पीएनआर, sn, meeting, conference, badge, vin, plate, registration, odometer, mileage, docket,
        waybill, voucher code, lat, lon, lng, latitude, longitude, checksum, hash, nonce, retries, revenue,
        population, idempotency, mrn, customer number, client number, patient number, subscriber, medical record""",
}
CUES = {phrase: kind for kind, listing in _LISTS.items() for phrase in phrases_of(listing)}
# These reference cues introduce an amount or a time, where the others introduce an identifier.
MEASURES = words_of("""total amount balance price cost costs fee limit timestamp ts epoch time ms ns nano duration
    tokens count size bytes offset importe montant betrag odometer mileage retries revenue population""")
ABBREVIATIONS = words_of("ref ext exp po sn vol")

COPULAS = words_of("is 's was are be reads says es era son est c'est était ist lautet war hai he tha है हैं था")
POSSESSIVES = words_of("""my your his her our the mi su tu el la mon ma votre ton le l' mein meine meiner ihr ihre der
    die das mera meri mere aapka apna मेरा मेरी मेरे आपका अपना""")
PREPOSITIONS = words_of("on for of with from in to de del en para sur pour du für zu zum zur auf von")
# Words that leave a cue and its value as good as adjacent.
LINKS = (
    COPULAS
    | POSSESSIVES
    | words_of("""number no num nr número nummer nambar sankhya code código id it that this would should will just
    now still actually new old correct again here at on as well okay ok yes yeah so i think believe please sure al au
    ben either could might maybe probably
    unter ka ki ye yeh ce नंबर नम्बर संख्या कोड का की यह ये""")
)
# After one of these, a cue before it no longer speaks of what follows.
CONJUNCTIONS = words_of("and but because since after until y pero porque et mais parce und aber weil aur lekin और लेकिन")
PHONE_LABELS = words_of("office desk home work fax mobile cell")

REQUESTS = words_of("""what which who where when how can could may would please need tell give read provide enter
    confirm say spell share type key verify state repeat ahead cuál cuáles qué cómo dónde cuándo quién dígame deme
    indique indíqueme necesito puede podría favor quel quelle quels comment où quand donnez indiquez pouvez
    pourriez besoin plaît wie welche welchen welcher wann wo wem bitte nennen sagen geben brauche benötige können
    kya kab kahan kaun bataiye bataye batayein bataen batao bata dijiye kripya chahiye क्या कब कहां कौन बताइए
    बताइये बताएं बताओ बता दीजिए कृपया missed catch grab take require ask let's remind double supply input dime dame
    dites rappelez verraten""")
NEGATIONS = words_of("won't don't never not nunca jamais pas nie niemals nicht keine nahi nahin mat नहीं मत")
# A question that holds one of these asks for an amount, a time or a choice, whatever else it mentions.
OTHER_QUESTIONS = phrases_of("""how much, how many, how long, how old, what time, which day, what day, which date,
    what size, cuánto, cuántos, cuántas, qué hora, qué día, combien, quelle heure, quel jour, wie viel, wie viele,
    wie lange, uhrzeit, welcher tag, kitna, kitne, kitni, कितना, कितने, कितनी, the amount, what amount, the total,
    the balance, the price, the quantity""")
# Words that keep a question on the value that was last asked for, as in "And the year?".
FOLLOW_UPS = {
    "dob": words_of("year month day año mes día année mois jour jahr monat saal mahina साल महीना"),
    "address": words_of(
        """city town state street apartment unit flat in ciudad piso ville étage stadt ort shehar शहर"""
    ),
    "email": words_of("domain provider before sign dominio domaine"),
}
# A question made of these alone asks for more of the same answer.
PROMPTS = words_of("""at dot which your go on ahead continue and the rest next remaining last first four three
    digits digit numbers part group set what 's is it that them those was were can could would you please me to for
    read say tell give repeat spell spelled spelt again back out slowly once one more time how do sorry pardon i
    didn't catch okay ok yes yeah yep right correct got thanks thank then after sure ready when whenever you're are
    if possible mind alright write written
    there still mm hm hmm mhm uh huh see have get did does a y el resto siga sigue continúe sí vale cuál es puede
    repetir repetirlo deletrear deletrearlo por favor cómo se escribe lo los qué más después et ensuite la suite
    oui d' accord continuez pouvez vous répéter épeler l' le quel est il s'il plaît comment ça s'écrit und weiter
    ja gut danke bitte wie lautet er sie können das wiederholen buchstabieren schreibt man noch einmal ji haan aage
    boliye bataiye aur phir se theek hai kya woh जी हां आगे बोलिए बताइए और फिर से ठीक है क्या वह""")
