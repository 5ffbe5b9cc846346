from celery import shared_task

from forwarding import backlog, sender


@shared_task
def forward_runs() -> None:
    backlog.notice_changes()
    sender.threads.wake()
