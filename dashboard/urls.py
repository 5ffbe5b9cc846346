from django.urls import include, path, re_path

from dashboard.pages import analytics, compare, errors, home, ingest, live, run, runs

tenant_pages = [
    path("", live.live_page, name="live"),
    path("runs", runs.runs_page, name="runs"),
    re_path(r"^runs/(?P<run_id>[\s\S]*)\Z", run.run_page, name="run"),
    path("analytics", analytics.analytics_page, name="analytics"),
    path("compare", compare.compare_page, name="compare"),
    path("errors", errors.errors_page, name="errors"),
    path("ingest", ingest.ingest_page, name="ingest"),
    path("ingest/retry", ingest.retry, name="retry"),
]

urlpatterns = [
    path("", home.home_page),
    path("dashboard", home.home_page),
    path("dashboard/", home.home_page),
    path("dashboard/<slug:tenant>/", include((tenant_pages, "console"))),
]
