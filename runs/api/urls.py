from django.urls import path

import runs.api.routing  # noqa: F401
from runs.api import figure_views, openapi, price_views, recording_views, review_views, run_views, server_views

urlpatterns = [
    path("runs", run_views.RunsView.as_view()),
    path("runs/<run_id:run_id>", run_views.RunView.as_view()),
    path("runs/<run_id:run_id>/status", run_views.StatusView.as_view()),
    path("runs/<run_id:run_id>/overview", run_views.OverviewView.as_view()),
    path("runs/<run_id:run_id>/turns", run_views.TurnsView.as_view()),
    path("runs/<run_id:run_id>/spans", run_views.SpansView.as_view()),
    path("runs/<run_id:run_id>/narrate", run_views.NarrateView.as_view()),
    path("runs/<run_id:run_id>/events", run_views.EventStreamView.as_view()),
    path("runs/<run_id:run_id>/recording", recording_views.RecordingView.as_view()),
    path("runs/<run_id:run_id>/reviews", review_views.ReviewsView.as_view()),
    path("runs/<run_id:run_id>/reviews/<int:review_id>", review_views.ReviewView.as_view()),
    path("prices", price_views.PricesView.as_view()),
    path("prices/apply", price_views.ApplyPricesView.as_view()),
    path("prices/<int:price_id>", price_views.PriceView.as_view()),
    path("stats", figure_views.StatsView.as_view()),
    path("compare", figure_views.CompareView.as_view()),
    path("errors", figure_views.ErrorsView.as_view()),
    path("live", figure_views.LiveView.as_view()),
    path("agents", figure_views.AgentsView.as_view()),
    path("metrics", figure_views.MetricsView.as_view()),
    path("ingest", figure_views.IngestView.as_view()),
    path("ingest/retry", figure_views.RetryView.as_view()),
    path("capabilities", server_views.CapabilitiesView.as_view()),
    path("healthz", server_views.HealthView.as_view()),
    path("readyz", server_views.ReadyView.as_view()),
    path("operator", server_views.OperatorView.as_view()),
    path("openapi.json", openapi.DocumentView.as_view()),
    path("docs", openapi.reference),
]
