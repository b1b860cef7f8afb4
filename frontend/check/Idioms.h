#ifndef GNNC_FRONTEND_CHECK_IDIOMS_H
#define GNNC_FRONTEND_CHECK_IDIOMS_H

#include <string_view>

namespace gnnc::frontend {

/// What to write in place of a name from PyTorch, PyG or DGL, or nothing. Case
/// and underscores do not matter.
std::string_view idiomFor(std::string_view Name);

} // namespace gnnc::frontend

#endif
