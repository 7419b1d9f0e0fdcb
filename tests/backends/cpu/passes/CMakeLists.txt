cornu_add_tests(cpu_passes op_checks)
