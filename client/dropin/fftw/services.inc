// Memory, reports on plans, threads and wisdom.

extern const char C_NAME(version)[] = "fftw-3.3.10-kiln";
extern const char C_NAME(cc)[] = "";
extern const char C_NAME(codelet_optim)[] = "";

void* C_NAME(malloc)(size_t bytes) {
  void* memory = nullptr;
  return posix_memalign(&memory, 64, bytes) == 0 ? memory : nullptr;
}
void* C_NAME(alloc_real)(size_t n) {
  return n > SIZE_MAX / sizeof(Real) ? nullptr : C_NAME(malloc)(n * sizeof(Real));
}
void* C_NAME(alloc_complex)(size_t n) {
  return n > SIZE_MAX / 2 ? nullptr : C_NAME(alloc_real)(2 * n);
}
void C_NAME(free)(void* memory) { std::free(memory); }
int C_NAME(alignment_of)(Real* array) {
  return static_cast<int>(reinterpret_cast<uintptr_t>(array) % kAlignment);
}

Handle C_NAME(copy_plan)(Handle plan) { return plan == nullptr ? nullptr : new Plan<Real>(*plan); }
void C_NAME(destroy_plan)(Handle plan) { delete plan; }
char* C_NAME(sprint_plan)(Handle plan) { return strdup(plan->Text().c_str()); }
void C_NAME(fprint_plan)(Handle plan, FILE* file) { std::fputs(plan->Text().c_str(), file); }
void C_NAME(print_plan)(Handle plan) { C_NAME(fprint_plan)(plan, stdout); }
double C_NAME(estimate_cost)(Handle plan) { return plan->flops(); }
double C_NAME(cost)(Handle) { return 0; }
void C_NAME(flops)(Handle plan, double* additions, double* multiplications, double* fused) {
  *additions = *multiplications = plan->flops() / 2;
  *fused = 0;
}

static std::atomic<int> C_NAME(thread_count) = 1;
int C_NAME(init_threads)() { return 1; }
void C_NAME(plan_with_nthreads)(int count) { C_NAME(thread_count) = std::max(count, 1); }
int C_NAME(planner_nthreads)() { return C_NAME(thread_count); }
void C_NAME(threads_set_callback)(void (*)(), void*) {}
void C_NAME(make_planner_thread_safe)() {}
void C_NAME(set_timelimit)(double) {}

static Wisdom& C_NAME(wisdom)() {
  static auto* const wisdom = new Wisdom();
  return *wisdom;
}
void C_NAME(forget_wisdom)() { C_NAME(wisdom)().Forget(); }
void C_NAME(cleanup)() { C_NAME(forget_wisdom)(); }
void C_NAME(cleanup_threads)() { C_NAME(forget_wisdom)(); }

int C_NAME(import_system_wisdom)() { return 0; }
int C_NAME(import_wisdom_from_filename)(const char* path) {
  return C_NAME(wisdom)().ImportFile(path);
}
int C_NAME(import_wisdom)(int (*read)(void*), void* data) {
  return C_NAME(wisdom)().Import([&] { return read(data); });
}
int C_NAME(import_wisdom_from_file)(FILE* file) {
  return C_NAME(wisdom)().Import([&] { return std::getc(file); });
}
int C_NAME(import_wisdom_from_string)(const char* text) {
  return C_NAME(wisdom)().Import(
      [&] { return *text == 0 ? EOF : static_cast<unsigned char>(*text++); });
}

int C_NAME(export_wisdom_to_filename)(const char* path) {
  return C_NAME(wisdom)().ExportFile(path);
}
char* C_NAME(export_wisdom_to_string)() { return strdup(C_NAME(wisdom)().Export().c_str()); }
void C_NAME(export_wisdom_to_file)(FILE* file) {
  std::fputs(C_NAME(wisdom)().Export().c_str(), file);
}
void C_NAME(export_wisdom)(void (*write)(char, void*), void* data) {
  for (const char character : C_NAME(wisdom)().Export()) write(character, data);
}
