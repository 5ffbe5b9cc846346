import smtplib

from django.conf import settings
from django.core.mail import EmailMessage

from alerts.models import Delivery
from alerts.notices import Link, Notice, rule_url
from common.outbound import Unreachable

NOT_CONFIGURED = "This server cannot send email. Its operator can set EMAIL_URL."


def send(delivery: Delivery, notice: Notice, links: list[Link]) -> None:
    if not settings.SENDS_MAIL:
        raise Unreachable(NOT_CONFIGURED)
    rule = delivery.rule
    worst = "\n".join(["Worst calls:", *(f"- {link.text}: {link.url}" for link in links)]) if links else ""
    paragraphs = ["\n".join(map(_one_line, notice.lines)), worst, f"Change or mute this rule: {rule_url(rule)}"]
    message = EmailMessage(
        subject=_one_line(f"[Turnlight {rule.tenant.slug}] {notice.title}"),
        body="\n\n".join(filter(None, paragraphs)),
        to=rule.emails,
        headers={"Message-ID": f"<{delivery.message_id}@turnlight>", "Auto-Submitted": "auto-generated"},
    )
    try:
        message.send()
    except smtplib.SMTPRecipientsRefused:
        raise Unreachable("The mail server refused every recipient.") from None
    except smtplib.SMTPResponseException as error:
        raise Unreachable(f"The mail server answered {error.smtp_code}.") from None
    except OSError:
        raise Unreachable("The mail server could not be reached.") from None


def _one_line(text: str) -> str:
    return " ".join(text.split())
