#ifndef GNNC_RUNTIME_SUPPORT_EMBEDDEDLIBRARY_H
#define GNNC_RUNTIME_SUPPORT_EMBEDDEDLIBRARY_H

#include <memory>
#include <string>

namespace gnnc {

/// Loads a shared object from memory, and gives its handle for `dlsym`. Throws
/// an Error that starts with `Failure`.
std::shared_ptr<void> loadEmbeddedLibrary(std::string_view SharedObject,
                                          const std::string &Failure,
                                          int Flags);

} // namespace gnnc

#endif
