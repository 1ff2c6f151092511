"""OpenTURNS' two methods for few evaluations, on a problem in standard normal space at threshold 0.

Each returns its estimate, or NaN if it has none within the budget.
"""

import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import openturns as ot
import openturns.experimental

from problems.base import Problem

LEAST_DESIGN = 12  # points, or twice the inputs
DESIGN_DEVIATION = 2.0
INNER_DRAWS = 1000  # in each step of the subset simulation that picks the next point
FINAL_DRAWS = 50_000  # and of the one that gives the estimate
LEAST_PROBABILITY = 1e-14
SECONDS_PER_DRAW = 3e-4  # after which a subset simulation of a level model is stopped
FAR_POINTS = 5000
FAR_DEVIATION = 3.0
MOST_SECONDS = 20  # of learning; it then answers from the points that it has
FORM_START = 0.01  # off the origin, where a symmetric robustness has no gradient

ot.Log.Show(ot.Log.NONE)
ot.TBB.SetThreadsNumber(1)
ot.ResourceMap.SetAsScalar("GaussianProcessFitter-OptimizationUpperBoundScaleFactor", 20.0)


class Counted:
    """A problem's robustness, which keeps its evaluations and refuses any past the budget."""

    def __init__(self, problem: Problem, budget: int) -> None:
        self.problem, self.budget = problem, budget
        self.z, self.values = np.zeros((0, problem.inputs)), np.zeros((0, 1))
        self.function = ot.PythonFunction(problem.inputs, 1, func_sample=self)

    @property
    def left(self) -> int:
        return self.budget - len(self.z)

    def __call__(self, sample: ot.Sample) -> np.ndarray:
        z = np.asarray(sample)
        if len(z) > self.left:
            raise TimeoutError
        values = self.problem.robustness(z)[:, None]
        self.z, self.values = np.vstack([self.z, z]), np.vstack([self.values, values])
        return values


def _event(function: ot.Function) -> ot.ThresholdEvent:
    inputs = ot.RandomVector(ot.Normal(function.getInputDimension()))
    return ot.ThresholdEvent(ot.CompositeRandomVector(function, inputs), ot.LessOrEqual(), 0.0)


def _subset(function: ot.Function, draws: int) -> ot.SubsetSampling:
    algorithm = ot.SubsetSampling(_event(function), 2.0, 0.1)
    algorithm.setBlockSize(draws // 10)
    algorithm.setMaximumOuterSampling(10)
    algorithm.setMaximumCoefficientOfVariation(-1)
    algorithm.setMinimumProbability(LEAST_PROBABILITY)
    algorithm.setMaximumTimeDuration(draws * SECONDS_PER_DRAW)
    return algorithm


def _fitter(counted: Counted) -> ot.GaussianProcessFitter:
    dimension = counted.z.shape[1]
    kernel, basis = ot.MaternModel([1.0] * dimension, 2.5), ot.ConstantBasisFactory(dimension)
    return ot.GaussianProcessFitter(counted.z, counted.values, kernel, basis.build())


def _model(counted: Counted) -> ot.Function:
    fitter = _fitter(counted)
    fitter.run()
    regression = ot.GaussianProcessRegression(fitter.getResult())
    regression.run()
    return regression.getResult().getMetaModel()


def active_learning(problem: Problem, budget: int, seed: int) -> float:
    """Matérn 5/2 and the U function, with no early stop.

    It raises when its model never fails. It then gets the model's lowest far point, and restarts.
    """
    ot.RandomGenerator.SetSeed(seed)
    dimension, counted, rng = problem.inputs, Counted(problem, budget), np.random.default_rng(seed)
    wide = ot.Normal([0.0] * dimension, [DESIGN_DEVIATION] * dimension)
    counted(ot.LHSExperiment(wide, max(LEAST_DESIGN, 2 * dimension)).generate())
    deadline = time.process_time() + MOST_SECONDS
    with suppress(Exception):  # OpenTURNS wraps its errors in types of its own
        while counted.left and time.process_time() < deadline:
            _learn(counted, seed, lambda: time.process_time() > deadline)
            if counted.left:
                far = FAR_DEVIATION * rng.standard_normal((FAR_POINTS, dimension))
                counted(far[[np.argmin(_model(counted)(far))]])
        final = _subset(_model(counted), FINAL_DRAWS)
        final.run()
        return final.getResult().getProbabilityEstimate()
    return np.nan


def _learn(counted: Counted, seed: int, is_late: Callable[[], bool]) -> None:
    algorithm = openturns.experimental.ActiveLearningReliabilityAlgorithm(
        _fitter(counted),
        _subset(counted.function, INNER_DRAWS),
        openturns.experimental.ActiveLearningUFunction(0.0, 1e300),
    )
    algorithm.setConvergenceCriterion(algorithm.ACTIVE_LEARNING)
    algorithm.setMaximumIterations(counted.left)
    algorithm.setSimulationAlgorithmSeed(seed)
    algorithm.setStopCallback(is_late)
    with suppress(Exception):
        algorithm.run()


def form_sampling(problem: Problem, budget: int, seed: int) -> float:
    """FORM, and the rest of the budget in importance sampling around its design point.

    If none is left, FORM's own estimate counts.
    """
    ot.RandomGenerator.SetSeed(seed)
    counted, solver = Counted(problem, budget), ot.AbdoRackwitz()
    step = ot.NonCenteredFiniteDifferenceGradient(1e-5, counted.function.getEvaluation())
    counted.function.setGradient(step)
    solver.setStartingPoint(FORM_START * np.array(ot.Normal(problem.inputs).getRealization()))
    solver.setMaximumAbsoluteError(1e-2)
    solver.setMaximumRelativeError(1e-2)
    solver.setMaximumResidualError(1e-2)
    solver.setMaximumConstraintError(
        1e-3 * abs(problem.robustness(np.zeros((1, problem.inputs)))[0])
    )
    solver.setCheckStatus(False)
    with suppress(Exception):
        form = ot.FORM(solver, _event(counted.function))
        form.run()
        if counted.left == 0:
            return form.getResult().getEventProbability()
        sampling = ot.PostAnalyticalImportanceSampling(form.getResult())
        sampling.setMaximumCoefficientOfVariation(-1)
        sampling.setBlockSize(1)
        sampling.setMaximumOuterSampling(counted.left)
        sampling.run()
        return sampling.getResult().getProbabilityEstimate()
    return np.nan
