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
  void trace(int64_t Batch, const StepWatcher &Watcher) override;

private:
  bool isInArena(const plan::Buffer &Buffer) const override {
    return Buffer.Kind == plan::BufferKind::Temporary;
  }
  Address addressOfKept(int Buffer) override;
  void reportKept(MemoryReport &Report) override;
  size_t bytesOf(int Buffer) const {
    return bufferBytes(plan(), Program.Buffers[Buffer], Capacity.Rows);
  }

  FixedInputs &Inputs;
  /// From FixedInputs::identify, for each buffer.
  std::vector<int> Identities;
};

} // namespace gnnc

#endif
