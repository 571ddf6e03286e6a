"""The network: config, stems, encoder, heads, loading and importing."""
