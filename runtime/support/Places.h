#ifndef GNNC_RUNTIME_SUPPORT_PLACES_H
#define GNNC_RUNTIME_SUPPORT_PLACES_H

#include <cstdint>
#include <span>
#include <string>

namespace gnnc {

/// Joins places of the form `file:line`, as in "model.gnn:7,9 gcn.gnn:12".
/// Those that would start past `Longest` bytes are left out.
std::string joinPlaces(std::span<const std::string> Places,
                       size_t Longest = SIZE_MAX);

} // namespace gnnc

#endif
