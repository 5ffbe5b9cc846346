import pytest

from tests.telemetry.redaction.scoring import REDACTOR, Run

PEOPLE = {
    "Cancel the table for Odalys Brandvold": "Cancel the table for [name]",
    "Send 40 dollars to Tariq": "Send 40 dollars to [name]",
    "email priya about lunch": "email [name] about lunch",
    "I have a visit with Dr. Halloran at two": "I have a visit with Dr. [name] at two",
    "My name is Ben": "My name is [name]",
    "euh ben je m'appelle ben euh Thibault": "euh ben je m'appelle ben euh [name]",
    "my son Wendell has a cough": "my son [name] has a cough",
    "Pay $25 to Oyelaran's account": "Pay $25 to [name]'s account",
    "set up lunch with nadia and marcus": "set up lunch with [name] and [name]",
    "Two movie tickets, booked under Ingrid Solheim": "Two movie tickets, booked under [name]",
    "set up a standing order to oluwaseun adeyinka": "set up a standing order to [name]",
    "was my payment to thandiwe sent": "was my payment to [name] sent",
    "the table is booked under szymborska": "the table is booked under [name]",
    "a room on behalf of ifeoma castellanos": "a room on behalf of [name]",
    "yes its angela": "yes its [name]",
    "tarquinia here, about my order": "[name] here, about my order",
    "Guten Tag, Rautenkranz am Apparat": "Guten Tag, [name] am Apparat",
    "mi hija Ximena tiene cita": "mi hija [name] tiene cita",
}
NOBODY = [
    "Who would be dumb enough to do that?",
    "Book it for Monday, or for Tuesday if April is full.",
    "I need to cancel the flight from Austin to Charlotte, and the hotel in Santa Rosa.",
    "Send the parcel to Florence and transfer 40 euros to Portugal.",
    "Can I send money to Venmo or pay with Klarna?",
    "Book a table at Olive Garden, or a room with Hilton.",
    "I want to watch Mary Poppins, or any movie directed by Greta Gerwig.",
    "Two tickets for Oppenheimer, please.",
    "Please mark the bill as paid, and I will grant a refund in May.",
    "My son needs a check-up, and the doctor prescribed amoxicillin.",
    "You are Ava, a receptionist for Brightside Dental. Transfer the call to Billing if the caller asks for a refund.",
    "Never give medical advice. Offer an appointment with Cardiology. Send a summary to Salesforce after the call.",
    "Use the tool named lookup_order, and ask for confirmation before a transfer to Tier Two.",
    "Failed to connect to Redis from Celery; sending the message to Kafka with Jenkins credentials.",
    "from ada.models import julia; send(message, to=max_retries)",
    "Die Rechnung für Januar kommt mit der Post. Der Termin beim Arzt ist am Montag.",
    "Quiero cancelar la reserva para mañana, mi hija está enferma.",
    "is there a way to lookup where the funds came from",
    "Route payment questions to escalations.",
    "three tickets to wrigley field, and a refill for metoprolol tartrate",
    "wifi here is slow",
    "hello this is alder creek national bank",
    "payment to karwaya lekin paisa nahi aaya",
    "Ben oui, ma fille arrive demain.",
]


@pytest.mark.parametrize(("said", "stored"), PEOPLE.items())
def test_a_person_who_is_spoken_of_goes(said, stored):
    assert Run().say(said) == [stored]


@pytest.mark.parametrize("text", NOBODY)
def test_a_word_that_is_also_a_name_stays(text):
    assert Run().say(text) == [text]


def test_tool_data_about_things_stays():
    fields = {"city": "Victoria", "day": "Friday", "brand": "Mercedes", "title": "Emma", "voice": "Rachel"}
    fields |= {"route": "from Madison to Jackson", "name": "transfer_to_agent", "query": "flights to Sofia"}

    assert REDACTOR.scan({"result": fields}).fields == {"result": fields}


def test_a_person_whom_the_caller_names_goes_from_tool_arguments():
    run = Run()
    run.say("Send 40 dollars to Tariq")

    assert run.post({"arguments": {"q": "tariq"}}) == {"arguments": {"q": "[name]"}}
