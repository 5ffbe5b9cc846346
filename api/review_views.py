"""Members' ratings and comments."""

from rest_framework.request import Request
from rest_framework.response import Response

from api.base import ApiView
from api.schema import described
from reviews.reading import Reviews, reviews_of
from reviews.writing import NewReview, add_review, remove_review
from runs.models import Run
from runs.queries.summaries import get_run
from tenants import audit
from tenants.models import Role


class ReviewsView(ApiView):
    access_rule = Role.MEMBER

    @described("A run's ratings and comments", tag="Reviews", reply=Reviews)
    def get(self, request: Request, run_id: str) -> Response:
        return self._listed(get_run(self.access, run_id), 200)

    @described("Rate or comment on a run or a turn", tag="Reviews", body=NewReview, reply=Reviews, status=201)
    def post(self, request: Request, run_id: str) -> Response:
        return self._listed(add_review(self.access, run_id, self.body(NewReview)), 201)

    def _listed(self, run: Run, status: int) -> Response:
        audit.record(self.access, "run.viewed", run_id=run.name)
        return Response({"reviews": reviews_of(self.access, run)}, status)


class ReviewView(ApiView):
    access_rule = Role.MEMBER

    @described("Remove a rating or a comment", tag="Reviews", status=204)
    def delete(self, request: Request, run_id: str, review_id: int) -> Response:
        remove_review(self.access, run_id, review_id)
        return Response(status=204)
