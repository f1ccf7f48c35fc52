"""Sources, from raw data and from libraries; `index` and `sources`."""
