#include "runtime/train/Saver.h"

#include "runtime/train/CarriedTime.h"

namespace gnnc {

Saver::Saver(Session &Model, const Settings &Given, const RunFolder *Folder)
    : Model(Model), Folder(Folder) {
  if (!Folder && !Model.dataset().Part)
    return;
  Writer.emplace(Model.layout(), Model.dataset(), Model.categories(),
                 Folder ? Model.givenWeights() : nullptr);
  recordTime(Given, Model, Writer->Metadata);
  if (Given.Fold.Count > 0)
    Writer->Metadata[FoldKey] = Given.Fold.spelled();
}

bool Saver::leaderSays(bool Own) const {
  return Model.dataset().Peers->gatherOne(int{Own})[0] != 0;
}

std::filesystem::path Saver::pathOf(const char *Name) const {
  return Folder ? Folder->pathOf(Name) : std::filesystem::path();
}

void Saver::recordEpoch(int64_t Epoch) {
  if (std::ranges::any_of(Model.plan().OnCpu, [](const plan::Program &Each) {
        return std::ranges::count(Each.Buffers, plan::BufferKind::Epoch,
                                  &plan::Buffer::Kind) > 0;
      }))
    Writer->Metadata[weight_keys::Epoch] = std::to_string(Epoch);
}

void Saver::save(const char *Name, Address Weights, int64_t Epoch) {
  if (!Writer)
    return;
  recordEpoch(Epoch);
  std::vector<float> Scratch;
  Writer->save(pathOf(Name), viewOnHost(Model.device(), Weights,
                                        Model.layout().TotalFloats, Scratch));
}

void Saver::saveCheckpoint(const RunState &State,
                           std::span<const SavedBuffer> Buffers,
                           int64_t Epoch) {
  if (!Writer)
    return;
  recordEpoch(Epoch);
  writeCheckpoint(pathOf(run_files::Checkpoint), Model, State, Buffers,
                  *Writer);
}

} // namespace gnnc
