from celery import shared_task

from alerts import evaluation
from alerts.forwarding import backlog, sender


@shared_task
def evaluate_alerts() -> None:
    evaluation.evaluate_due()


@shared_task
def forward_runs() -> None:
    backlog.notice_changes()
    sender.lane.wake()
