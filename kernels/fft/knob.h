#pragma once
#include <cstdlib>
#include <map>
#include <string>
inline std::map<std::string, std::string> knobs;
inline int Knob(const char* n, int d = 0) {
  auto f = knobs.find(n);
  return f == knobs.end() ? d : atoi(f->second.c_str());
}
inline double KnobReal(const char* n, double d) {
  auto f = knobs.find(n);
  return f == knobs.end() ? d : atof(f->second.c_str());
}
inline std::string KnobText(const char* n) {
  auto f = knobs.find(n);
  return f == knobs.end() ? "" : f->second;
}
