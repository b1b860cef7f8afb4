#include "runtime/batch/BatchRunner.h"

#include "runtime/graph/SetInfo.h"

#include <array>

namespace gnnc {
namespace {

/// Buckets, in eighths of the capacity. Most batches are near their mean, which
/// is about three quarters of it.
constexpr std::array BucketEighths = {1, 4, 6, 7, 8};
/// Room for a later epoch's larger batch, as a share of the rows.
constexpr int64_t HeadroomDivisor = 8;

} // namespace

BatchRunner::BatchRunner(Workspace &Shared, const plan::Program &Program,
                         const data::Dataset &Data, const PackedGraphs &Packed,
                         BatchPlan Batches)
    : Runner(Shared, Program), Packed(Packed), Batches(std::move(Batches)),
      Graph(Shared.Plan, Data), TableCapacity(Data.Tables.size(), -1),
      Next(Shared.Plan) {
  growCapacity();
}

bool BatchRunner::growCapacity() {
  bool Grew = false;
  for (int Table = 0; Table < std::ssize(TableCapacity); ++Table) {
    int64_t Needed = Batches.mostInBatch()[Table];
    if (Needed <= TableCapacity[Table])
      continue;
    int64_t Most = Graph.dataset().Tables[Table].Rows;
    if (Table == Packed.graphTable() && Batches.limits().Graphs > 0)
      Most = std::min(Most, Batches.limits().Graphs);
    TableCapacity[Table] = std::min(Needed + (Needed / HeadroomDivisor), Most);
    Grew = true;
  }
  if (Grew)
    Capacity.Rows = boundRows(plan(), TableCapacity);
  return Grew;
}

void BatchRunner::reportKept(MemoryReport &Report) {
  for (const plan::Buffer &Buffer : Program.Buffers)
    if (isInput(Buffer))
      Report.Inputs += paddedSize(bufferBytes(plan(), Buffer, Capacity.Rows));
}

void BatchRunner::load() {
  for (const plan::Buffer &Buffer : Program.Buffers)
    checkInputFits(Graph, Buffer);
}

int64_t BatchRunner::startPass(uint64_t Epoch) {
  Batches.arrange(Epoch);
  Collated = -1;
  if (growCapacity() || !Inputs) {
    unbind();
    Inputs.emplace(Graph, Program, device(), Packed, Resident, Capacity.Rows,
                   TableCapacity[Packed.graphTable()]);
    makeBuckets();
  }
  bind();
  return Batches.size();
}

void BatchRunner::makeBuckets() {
  Slicing Rules(plan(), Packed.graphTable());
  std::vector<int64_t> InOneGraph = boundRows(plan(), Batches.mostInGraph());
  for (int Map : HubMaps) {
    int From = plan().Maps[Map].From;
    Current.Sizes.LongestGroup[Map] = Next.Sizes.LongestGroup[Map] =
        Capacity.LongestGroup[Map] =
            Rules.staysInGraph(Map) ? InOneGraph[From] : Capacity.Rows[From];
  }
  Buckets.clear();
  for (int Eighths : BucketEighths) {
    std::vector<int64_t> TableRows = TableCapacity;
    for (int Table = 0; Table < std::ssize(TableRows); ++Table)
      if (Packed.holds(Table) && Table != Packed.graphTable())
        TableRows[Table] = ((TableRows[Table] * Eighths) + 7) / 8;
    Shape &Bucket = Buckets.emplace_back(Capacity);
    Bucket.Rows = boundRows(plan(), TableRows);
    for (int Set : UsedSets)
      Bucket.RowsInUse[Set] = Inputs->rowCountOf(Set);
  }
}

size_t BatchRunner::findBucket() const {
  auto Fits = [&](const Shape &Bucket) {
    return std::ranges::all_of(
        UsedSets, [&](int Set) { return rows()[Set] <= Bucket.Rows[Set]; });
  };
  return std::ranges::find_if(Buckets, Fits) - Buckets.begin();
}

void BatchRunner::collate(int64_t Batch) {
  Inputs->collate(Batches[Batch], Next.Sizes.Rows);
  labelRows(Graph, Next);
  if (device().isHost())
    for (int Map : HubMaps)
      Next.Sizes.LongestGroup[Map] = Graph.longestGroup(Map);
  Collated = Batch;
}

void BatchRunner::send(int64_t Batch) {
  if (Collated != Batch)
    collate(Batch);
  Inputs->send();
  std::swap(Current, Next);
  Collated = -1;
}

void BatchRunner::queueProgram(const Shape &Sizes) {
  Inputs->queueGather();
  Bound->queue(Sizes, /*Once=*/true);
  Bound->queue(Sizes, /*Once=*/false);
}

void BatchRunner::run(int64_t Batch, const Epilogue *After) {
  send(Batch);
  auto Queue = [this, After] {
    if (device().isHost())
      return replay(0, After, [this] { queueProgram(Current.Sizes); });
    size_t Bucket = findBucket();
    replay(static_cast<int>(Bucket), After,
           [this, Bucket] { queueProgram(Buckets[Bucket]); });
  };
  if (Batch + 1 == Batches.size())
    return Queue();
  device().overlap(Queue, [this, Batch] { collate(Batch + 1); });
}

void BatchRunner::trace(int64_t Batch, const StepWatcher &Watcher) {
  send(Batch);
  Inputs->queueGather();
  for (size_t Step = 0; Step < Program.Steps.size(); ++Step)
    queueWatched(Step, Watcher);
}

} // namespace gnnc
