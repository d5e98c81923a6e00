# Drives the engine without gRPC, so that it can run under ThreadSanitizer.
kiln_test(schedule_test kiln_schedule)
add_dependencies(schedule_test kilnd-compile)
