"""The default for time series: a sparse structural vector autoregression, under one criterion."""
