#ifndef GNNC_RUNTIME_EXEC_FIXEDRUNNER_H
#define GNNC_RUNTIME_EXEC_FIXEDRUNNER_H

#include "runtime/exec/FixedInputs.h"
#include "runtime/exec/Runner.h"

namespace gnnc {

/// Runs a program on the same rows in every pass, as one batch.
class FixedRunner final : public Runner {
public:
  FixedRunner(Workspace &Shared, const plan::Program &Program,
              FixedInputs &Inputs);

  void load() override;
  int64_t startPass(uint64_t Epoch) override;
  void run(int64_t Batch, const Epilogue *After) override;
  void trace(int64_t Batch, const StepWatcher &Watcher) override {
    queueWatched(Watcher);
  }

private:
  Address addressOfInput(int Buffer) override {
    return Inputs.addressOf(Program.Buffers[Buffer]);
  }
  size_t inputBytes() override;

  FixedInputs &Inputs;
  bool HasInvariants = false;
};

} // namespace gnnc

#endif
