from orpheus.report.plots import plot_trace
from orpheus.trace import probe_program, read_trace, with_prediction

report = with_prediction(read_trace("run.trace", perr="2^-64"), "cjp")  # or probe_program([...])
print(report.conclusion, [probe.sigma for probe in report.probes])
plot_trace(report, "plots")
