#include "client/dropin/blas/serve.h"

#include <string>

#include "client/dropin/blas/faults.h"
#include "client/dropin/offload.h"

namespace kiln::dropin {
namespace {

// No job is quicker than the host is with this much.
constexpr double kLeastFlops = 2e7;

// Of a routine of level 3.
double Flops(const Blas& blas) {
  using enum Routine;
  const auto m = static_cast<double>(blas.m);
  const auto n = static_cast<double>(blas.n);
  const auto k = static_cast<double>(blas.k);
  double flops = m * n * (blas.side == Side::kLeft ? m : n) * (blas.routine < kTrmm ? 2 : 1);
  if (blas.routine == kGemm) flops = 2 * m * n * k;
  if (blas.routine >= kSyrk && blas.routine <= kHer2k) {
    flops = n * n * k * (blas.routine < kSyr2k ? 1 : 2);
  }
  return IsComplex(blas.type) ? 4 * flops : flops;
}

// `optional`: only if that is quicker.
bool GiveToDaemon(const routines::Arguments& arguments, Symbol& symbol, bool optional,
                  HostStopwatch& stopwatch) {
  if (const int position = FirstFault(arguments.blas, symbol); position != 0) {
    if (optional) return false;
    ReportFault(symbol, position);
    return true;
  }
  const bool alone = symbol.Next() == nullptr;
  Link& link = Link::OfThisProcess();
  if (!alone && !link.Reachable()) return false;
  try {
    const PackedCall call(arguments);
    if (optional && call.options().scalars[0] == 0.0) return false;
    const double flops = Flops(arguments.blas);
    const double host_seconds = optional ? link.HostSeconds(call, flops) : 0;
    if (optional && !link.Pays(call, host_seconds)) {
      stopwatch.Start(link, call, flops);
      return false;
    }
    link.Run(call, host_seconds);
    return true;
  } catch (const std::exception& error) {
    if (alone) {
      Stop(std::string(symbol.name()) + " failed, and there is no other BLAS: " + error.what());
    }
    link.NoteFailure(error);
    return false;
  }
}

}  // namespace

bool Serve(const routines::Arguments& arguments, Symbol& symbol,
           HostStopwatch& stopwatch) noexcept {
  try {
    static const Offload mode = ReadOffload();
    const bool optional = mode != Offload::kAll && symbol.Next() != nullptr;
    // Below level 3, the host is done before the operands could be copied.
    if (optional && (mode == Offload::kNone || LevelOf(arguments.blas.routine) < 3)) {
      symbol.PassAll();
      return false;
    }
    if (optional && Flops(arguments.blas) < kLeastFlops) return false;
    return GiveToDaemon(arguments, symbol, optional, stopwatch);
  } catch (const std::exception& error) {
    Stop(error.what());
  }
}

}  // namespace kiln::dropin
