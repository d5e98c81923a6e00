// The ways to compute a product, among which the planner and the tuner choose.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include "kernels/gemm/product_kernel.h"

namespace kiln::gemm {

// The time of activities that overlap, though never fully.
double Overlapped(std::initializer_list<double> times);

// The time for which the batch's bytes occupy the device's memory.
double MemoryMicroseconds(double bytes_per_item, const RecipeBuilder& recipe);

// The time for which the store of one tile by this many warps occupies a compute unit.
double StoreMicroseconds(const Product& product, TileSize tile, int warps);

// A model of a kernel's time, fitted to an H100. It only has to rank the methods.
struct Cost {
  // Work-groups that one compute unit holds at once.
  int resident = 1;
  // Microseconds for which a tile occupies its unit, for each step of k and once.
  double step_load = 0;
  double tile_load = 0;
  // Microseconds that a tile takes even with the unit to itself, likewise.
  double step_latency = 0;
  double tile_latency = 0;
  // Microseconds in other kernels, for the whole batch.
  double extra = 0;
};

struct Method {
  std::string name;
  TileSize tile;
  Cost cost;
  std::function<void(const Product&, Workspace&)> plan;
  // Whether `plan` takes the product before its copies are made.
  bool reads_originals = false;
};

// Each appends the methods that suit the product and the device.
void AddPortableMethods(const Product& product, const RecipeBuilder& recipe,
                        std::vector<Method>& methods);
void AddWarpMethods(const Product& product, const RecipeBuilder& recipe,
                    std::vector<Method>& methods);
void AddWarpgroupMethods(const Product& product, const RecipeBuilder& recipe,
                         std::vector<Method>& methods);

// Plans the method, and the number of parts of k, that the tuning or else the model prefers.
void PlanBestMethod(const Product& product, Workspace& workspace);

}  // namespace kiln::gemm
