from celery import shared_task

from alerts import evaluation


@shared_task
def evaluate_alerts() -> None:
    evaluation.evaluate_due()
