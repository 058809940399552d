"""A study's state: its plan and its batches, and the search state derived from them."""

from dataclasses import replace

from peakzoom.checks import Array
from peakzoom.peak import Peak, Stage
from peakzoom.strategies.search import SearchState
from peakzoom.study.batch import Batch
from peakzoom.study.plan import Plan


class StudyState:
    """Every batch but the last is complete. The search is derived from them when it is needed."""

    def __init__(self, plan: Plan, batches: list[Batch] | None = None) -> None:
        self.plan = plan
        self.batches = batches or []
        self.stored_digest: str | None = None  # of the measurements last opened or saved
        self.needs_backup = False  # a sheet has replaced or discarded stored measurements
        self._reset_search()

    @property
    def complete_count(self) -> int:
        return len(self.batches) - (bool(self.batches) and not self.batches[-1].complete)

    @property
    def done(self) -> bool:
        return self.complete_count == len(self.batches) and self._update_search().done

    def get_pending_batch(self) -> Batch | None:
        """The batch to be measured, designed on demand; None when the study is done."""
        if self.complete_count == len(self.batches):
            points = self._update_search().plan_next_batch()
            if points is None:
                return None
            first_run = max((int(batch.runs.max()) for batch in self.batches), default=0) + 1
            self.batches.append(Batch.from_design(points, first_run, len(self.plan.responses)))
        return self.batches[-1]

    def replace_batch(self, index: int, batch: Batch) -> None:
        self.batches[index] = batch
        if index < len(self._search.stages):
            self._reset_search()

    def extend_budget(self, extra: int) -> None:
        search, plan = self._update_search(), self.plan
        original = {"budget": plan.settings.budget, "stages": plan.settings.stages}
        settings = plan.settings.extend_budget(extra, len(search.stages), search.spent)
        self.plan = replace(plan, settings=settings, extended_from=plan.extended_from or original)
        self._reset_search()

    def build_peak(self) -> Peak:
        if not self.complete_count and self.plan.initial_data is None:
            raise ValueError("there is no result before the first batch has been measured")
        peak = self._update_search().build_peak()
        return peak.negated() if self.plan.minimize else peak

    def _reset_search(self) -> None:
        data = self.plan.initial_data
        initial_data = None if data is None else self._build_stage(data.x, data.y)
        self._search = SearchState(self.plan.settings, initial_data=initial_data)

    def _update_search(self) -> SearchState:
        for batch in self.batches[len(self._search.stages) : self.complete_count]:
            self._search = self._search.add_stage(self._build_stage(batch.x, batch.y))
        return self._search

    def _build_stage(self, x: Array, y: Array) -> Stage:
        main, *others = y.T.copy()  # the result exposes these
        constrained = dict(zip(self.plan.responses[1:], others, strict=True))
        return Stage(x.copy(), -main if self.plan.minimize else main, constrained)
