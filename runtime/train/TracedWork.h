// A trace predicts only steps that do the same work as its own.

#ifndef GNNC_RUNTIME_TRAIN_TRACEDWORK_H
#define GNNC_RUNTIME_TRAIN_TRACEDWORK_H

#include "runtime/model/Session.h"
#include "runtime/train/Settings.h"
#include "runtime/train/StepGraph.h"

namespace gnnc {

/// What decides the work of a step, but for the ranks and their placement: each
/// thing's description, and its value.
std::map<std::string, std::string> describeWork(const Session &Model,
                                                const Settings &Given);

/// Throws an Error that names a thing in which the traced run differs.
void requireSameWork(const TraceFile &Traced, const Session &Model,
                     const Settings &Given);

} // namespace gnnc

#endif
