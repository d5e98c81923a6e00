kiln_test(metrics_test kiln_metrics)
