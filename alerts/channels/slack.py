import html

import msgspec

from alerts.models import Delivery
from alerts.notices import Link, Notice, rule_url
from common import outbound
from tenants.vault import unseal_text

# Slack refuses the whole message if one section is longer than this.
SECTION_CHARACTERS = 3000


def send(delivery: Delivery, notice: Notice, links: list[Link]) -> outbound.Reply:
    targets = [*((link.url, link.text) for link in links), (rule_url(delivery.rule), "Change or mute this rule")]
    marked_up = [f"<{_escaped(url)}|{_escaped(text)}>" for url, text in targets]
    message = {
        # Slack shows this text in notifications.
        "text": _escaped(f"{notice.title}. {notice.lines[0]}"),
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [
            {"type": "header", "text": _plain(notice.title)},
            {"type": "section", "text": _plain("\n".join(notice.lines))},
            *(
                {"type": "section", "text": {"type": "mrkdwn", "text": link, "verbatim": True}}
                for link in marked_up
                if len(link) <= SECTION_CHARACTERS
            ),
        ],
    }
    url = unseal_text(delivery.rule.sealed_slack_url)
    return outbound.post(url, msgspec.json.encode(message), {"Content-Type": "application/json"})


def _plain(text: str) -> dict[str, object]:
    # The look-alike brackets keep a name from being a mention or a link in services that only imitate Slack.
    inert = text.replace("<", "‹").replace(">", "›")
    return {"type": "plain_text", "text": inert[:SECTION_CHARACTERS], "emoji": False}


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
