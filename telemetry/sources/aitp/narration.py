"""Lines for the AITP playground's events."""

import re

from telemetry.sources.facts import Fields, Reading
from telemetry.sources.values import mapping
from telemetry.sources.wording import Narration, shown

FIELD = re.compile(r"\{([\w.]+)\}")
# Long ids are cut to these lengths, since their first characters tell them apart.
LONG_IDS = {"jti": 13, "session_id": 13, "result.session_id": 13}
LONGEST_AID = 24

_WHO, _PAIR, _WHY = " by {agent_id}", " {initiator} → {target}", ": {error}"
_STATUS = " {target} {capability}| with status {result.status_code}| {step_id}"
_CAUSE = f"{_WHO}|: {{cause}}|, {{detail}}"

# Each event type has a topic and clauses separated by `|`. A clause is left out if the event lacks one of its fields.
LINES = {
    "run.started": ("run", "started| {scenario_ref}|, template {template}"),
    "agent.spawning": ("agent", "starting| {agent_id}| on port {port}"),
    "agent.ready": ("agent", "ready| {agent_id}| on port {port}| as {aid}"),
    "oidc.issuer_minted": ("oidc", "issuer made| at {result.issuer_url}|, key {result.kid}"),
    "trust.peers_resolved": ("trust", "peers found|: {peers}"),
    "trust.peers_pinned": ("trust", f"peers pinned|{_WHO}|: {{peers}}|, {{total}} in all"),
    "trust.establishing": ("trust", f"establishing|{_PAIR}"),
    "trust.established": ("trust", f"established|{_PAIR}|, grants {{grants}}|, token {{jti}}"),
    "handshake.started": ("trust", "handshake| {session_id}| begun| at {agent_id}"),
    "handshake.complete": ("trust", f"handshake| {{session_id}}| completed|{_WHO}| as {{role}}|, grants {{grants}}"),
    "handshake.failed": ("trust", f"handshake failed| at {{agent_id}}|{_WHY}"),
    "manifest.verify_failed": ("trust", "manifest not verified| at {source_url}|: {cause}"),
    "delegation.issuing": ("delegate", f"delegating|{_PAIR}|, scope {{grants}}"),
    "delegation.issued": ("delegate", f"issued|{_WHO}| to {{delegatee_aid}}|, scope {{scope}}"),
    "delegation.redeeming": ("delegate", f"redeeming|{_PAIR}"),
    "delegation.redeemed": ("delegate", "redeemed|, says {agent_id}| as {role}|, grants {grants}|, token {jti}"),
    "delegation.rejected": ("delegate", f"refused|{_WHO}|{_WHY}| ({{cause}})"),
    "tct.revoked": ("revoke", f"token| {{jti}}| denied locally|{_WHO}"),
    "tct.renewal.requested": ("renew", f"requested|{_WHO}|, token {{jti}}"),
    "tct.renewal.issued": ("renew", f"issued|{_WHO}|, token {{jti}}"),
    "tct.renewed": ("renew", "renewed| {agent_id} → {target}|, new token {jti}"),
    "tct.cache.stats": ("trust", "token cache| of {agent_id}|: {result.hits} hits, {result.misses} misses"),
    "revocation.published": ("revoke", "token| {jti}| published as revoked|: {result.reason}"),
    "revocation.list_fetched": ("revoke", f"list refreshed|{_WHO}|, {{jti_count}} tokens|, {{added}} added"),
    "revocation.list_published": ("revoke", f"list published|{_WHO}|, {{entry_count}} tokens"),
    "revocation.refresh_failed": ("revoke", f"list not refreshed|{_WHO}|{_WHY}"),
    "revocation.verify_failed": ("revoke", f"list not verified|{_CAUSE}"),
    "revocation.publish_failed": ("revoke", f"list not published|{_CAUSE}"),
    "revocation.poll": ("revoke", f"list polled|{_WHO}|, healthy {{healthy}}|, changed {{changed}}"),
    "revocation.degraded_serve": ("revoke", f"served without a current list|{_WHO}|: {{reason}}"),
    "identity.key.rotated": ("identity", "new key| for {agent_id}|: {aid}|: {new_aid}"),
    "session.bundle.exported": ("bundle", f"exported|{_WHO}|, {{participant_count}} parties|, {{result.session_id}}"),
    "session.bundle.verified": ("bundle", f"verified|{_WHO}|: {{kind}}|: {{result.kind}}"),
    "spki.pin.checked": ("spki", "pin checked|, pinned {result.is_pinned}| among {result.pin_count}"),
    "step.started": ("step", "began| {step_id}|: {agent} calls {capability}"),
    "step.complete": ("step", "finished| {step_id}| probe of {target} {capability}"),
    "step.skipped": ("step", "skipped| {step_id}|: {notes}"),
    "step.probing_no_trust": ("probe", f"trying without a token|{_PAIR}| {{capability}}"),
    "step.probing_with_held_tct": ("probe", f"trying with a held token|{_PAIR}| {{capability}}"),
    "step.access_denied": ("probe", f"denied as expected|{_STATUS}"),
    "step.unexpected_status": ("probe", f"unexpected answer|{_STATUS}"),
    "step.fault_injected": ("fault", "injected| in {step_id}| at {target}|: {notes}"),
    "step.fault_complete": ("fault", "finished| {step_id}|, {result.kind}|: {result.error}"),
    "capability.self_execute": ("exec", "own capability run| by {agent_id}|: {capability}"),
    "llm.started": ("llm", "began| {task}| for {agent_id}"),
    "llm.complete": ("llm", "finished| {task}| for {agent_id}| with {model}"),
    "llm.failed": ("llm", "failed| {task}| for {agent_id}|: {detail}"),
    "llm.refused": ("llm", "refused| {task}| for {agent_id}|: {reason}"),
    "llm.quota_exceeded": ("llm", "quota used up| for {agent_id}|: {code}"),
    "cp.enroll_started": ("cp", "enrolling| {agent_id}"),
    "cp.enroll_complete": ("cp", "enrolled| {agent_id}| as {aid}"),
    "cp.enroll_succeeded": ("cp", "enrolment confirmed| for {agent_id}"),
    "cp.enroll_failed": ("cp", "enrolment failed| for {agent_id}| at {stage}| with status {status_code}"),
    "cp.webhook.subscribed": ("cp", "webhook subscribed| to {result.events}"),
    "cp.webhook.subscribe_failed": ("cp", "webhook not subscribed|: {notes}"),
    "cp.webhook.delivered": ("cp", "webhook delivered|: {event_type}"),
    "cp.trust_anchor.provisioned": ("cp", "trust anchor provisioned| for {agent_id}"),
    "cp.delegation.tree": ("cp", "delegation tree read| for {agent_id}"),
}


def line(event: Fields, reading: Reading) -> Narration | None:
    if reading.facts.type not in LINES:
        return None
    topic, clauses = LINES[reading.facts.type]
    return topic, "".join(_filled(clause, event) for clause in clauses.split("|"))


def _filled(clause: str, event: Fields) -> str:
    values = {path: _value(event, path) for path in FIELD.findall(clause)}
    return FIELD.sub(lambda found: values[found[1]], clause) if all(values.values()) else ""


def _value(event: Fields, path: str) -> str:
    outer, _, inner = path.partition(".")
    value = mapping(event.get(outer)).get(inner) if inner else event.get(outer)
    if value is None:
        return ""
    if path == "peers":
        return shown(list(mapping(value)))
    if longest := LONGEST_AID if path.endswith("aid") else LONG_IDS.get(path):
        return shown(value, longest)
    return shown(value)
