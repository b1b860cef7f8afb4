// The spellings of a set of names in one cell.

#ifndef GNNC_RUNTIME_DATA_NAMESETS_H
#define GNNC_RUNTIME_DATA_NAMESETS_H

#include <string>
#include <string_view>
#include <vector>

namespace gnnc::data {

/// The items of a list such as `["a", "b"]`, `['a' 'b']` or `{a,b}`, or else
/// what lies between each `Separator`. None is empty or has spaces around it.
std::vector<std::string> splitNames(std::string_view Text,
                                    std::string_view Separator);

} // namespace gnnc::data

#endif
