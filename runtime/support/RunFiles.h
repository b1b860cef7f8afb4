// The names of the files in a run folder.

#ifndef GNNC_RUNTIME_SUPPORT_RUNFILES_H
#define GNNC_RUNTIME_SUPPORT_RUNFILES_H

#include <array>

namespace gnnc::run_files {

inline constexpr const char *Best = "best.safetensors";
inline constexpr const char *Last = "last.safetensors";
inline constexpr const char *Checkpoint = "checkpoint.safetensors";
inline constexpr const char *Log = "metrics.jsonl";
/// TensorBoard reads any file with "tfevents" in its name.
inline constexpr const char *Events = "events.out.tfevents.gnnc";
inline constexpr const char *Settings = "settings.json";
inline constexpr const char *Step = "step.json";
/// Only if the ranks have had unequal shares of a batch.
inline constexpr const char *Shares = "shares.jsonl";

/// The checkpoint is last, since it vouches for the others.
inline constexpr std::array All = {Best,     Last, Log,    Events,
                                   Settings, Step, Shares, Checkpoint};

} // namespace gnnc::run_files

#endif
