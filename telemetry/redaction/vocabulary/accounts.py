"""What account, member, policy and medical record numbers are called."""

from telemetry.redaction.folding import phrases_of, words_of

# One of these directly before a number labels it, as in "policy HX-2291".
HOLDINGS = words_of("account acct member membership policy póliza")
NOT_HELD = words_of("retry iam privacy cache security routing retention backoff service aws cloud")
OWNERS = HOLDINGS | words_of("""acc ac customer client patient subscriber insurance medicare medicaid nhs hospital
    chart loyalty rewards flyer flier""")
_NUMBERS = words_of("number numbers no num nbr nr id")
LABELS = frozenset((owner, number) for owner in OWNERS for number in _NUMBERS) | phrases_of("""mrn, m r n,
    n h s number, medical record, medical record number, health record number, a c no,
    a c number, member i d, account i d,
    insurance card number, health card number, health insurance number, número de cliente, número de socio,
    número de póliza, número de afiliado, número de miembro, número de paciente, historia clínica, numéro de client,
    numéro client, numéro de compte, numéro d'adhérent, numéro de police, numéro d'assuré, numéro de patient,
    kundennummer, mitgliedsnummer, versicherungsnummer, versichertennummer, policennummer, patientennummer,
    पॉलिसी नंबर, अकाउंट नंबर, ग्राहक संख्या, सदस्यता संख्या""")
# These are references, unless the agent asks for one: the caller then gives it to say who they are.
LOOKUP_LABELS = phrases_of("claim number, claim no, claim id, confirmation number, confirmation no")
PURCHASES = words_of("order ticket booking reservation")
