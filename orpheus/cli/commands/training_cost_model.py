from orpheus.cli import options, output
from orpheus.report.tables import section


def command(
    library: options.LibraryArgument,
    machine: options.MachineArgument,
    pattern: options.PatternArgument,
    output_format: output.FormatOption = output.Format.table,
) -> None:
    """Fit a machine's cost model to this pattern's dataset and the machine's others.

    Example: orpheus training_cost_model tfhe-rs my-server cjp
    """
    # scikit-learn takes a second to load, which `orpheus --help` should not wait for.
    from orpheus.measure.training import training_cost_model

    training = training_cost_model(library, machine, pattern)
    holdouts = training.model.holdout
    if training.spoiled:
        output.warn(f"{training.spoiled} row(s) were measured on a busy machine and are left out")
    if output_format == output.Format.json:
        output.show_json(
            {
                "model": str(training.path),
                "sets": training.sets,
                "spoiled_sets": training.spoiled,
                "holdout_error": holdouts["latency"].mean_error,
                "holdout": {goal: holdout.model_dump() for goal, holdout in holdouts.items()},
                "measured_ranges": training.model.measured_ranges,
            }
        )
        return
    rows = [
        (
            goal,
            f"{h.mean_error:.1%} mean, {h.worst_error:.1%} worst",
            f"plain operation count: {h.operation_count_mean_error:.1%} mean, "
            f"{h.operation_count_worst_error:.1%} worst",
        )
        for goal, h in holdouts.items()
    ]
    title = f"{training.path}: fitted to {training.sets} sets. Error on held-out sets:"
    output.show(*section(title, rows))
