"""Find where a noisy function peaks, and smooth signals and outlines by diffusion."""

# Lazy, so that a command loads only the libraries that it uses.
lazy from peakzoom.analysis.locate import locate
lazy from peakzoom.fixed_designs.box_maximum import box_maximum
lazy from peakzoom.fixed_designs.kiefer_wolfowitz import kiefer_wolfowitz
lazy from peakzoom.fixed_designs.multi_stage import multi_stage
lazy from peakzoom.fixed_designs.single_stage import single_stage
lazy from peakzoom.fixed_designs.two_stage import two_stage
lazy from peakzoom.inference.uncertainty import Uncertainty
lazy from peakzoom.models.polynomial import fit_polynomial
lazy from peakzoom.outlines.comparison import OutlineComparison, compare_outlines
lazy from peakzoom.outlines.curvature import Curvature, curvature
lazy from peakzoom.outlines.tracing import trace_outline
lazy from peakzoom.peak import Peak
lazy from peakzoom.smoothing.diffusion import diffuse
lazy from peakzoom.smoothing.diffusion_bandwidth import choose_bandwidth
lazy from peakzoom.smoothing.explicit import explicit_diffuse, largest_step
lazy from peakzoom.smoothing.kernel import kernel_smooth
lazy from peakzoom.smoothing.loess import loess
lazy from peakzoom.space.factors import Choice, Range
lazy from peakzoom.study.optimize import maximize, minimize
lazy from peakzoom.study.study import Study
lazy from peakzoom.tables.reader import read_table

__version__ = "0.1.0"
__all__ = [
    "Choice",
    "Curvature",
    "OutlineComparison",
    "Peak",
    "Range",
    "Study",
    "Uncertainty",
    "box_maximum",
    "choose_bandwidth",
    "compare_outlines",
    "curvature",
    "diffuse",
    "explicit_diffuse",
    "fit_polynomial",
    "kernel_smooth",
    "kiefer_wolfowitz",
    "largest_step",
    "locate",
    "loess",
    "maximize",
    "minimize",
    "multi_stage",
    "read_table",
    "single_stage",
    "trace_outline",
    "two_stage",
]
