// Scripts that let shells complete gnnc's command lines.

#ifndef GNNC_TOOLS_GNNC_COMPLETION_H
#define GNNC_TOOLS_GNNC_COMPLETION_H

#include <string>
#include <vector>

namespace gnnc {

struct CommandUsage {
  std::string Name, Help;
  /// Lines from `listOptions`.
  std::string Options;
};

/// `Shell` is "bash", "zsh" or "fish".
std::string completionScript(const std::string &Shell,
                             const std::vector<CommandUsage> &Commands);

} // namespace gnnc

#endif
