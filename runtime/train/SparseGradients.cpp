#include "runtime/train/SparseGradients.h"

#include "runtime/feed/remote/RemoteParameters.h"

namespace gnnc {

SparseGradients::SparseGradients(Session &Model, Runner &Trainer, bool Clears)
    : Model(Model), Trainer(Trainer), Clears(Clears) {
  bool Alone = Model.peers().isAlone();
  for (BufferId Id : Trainer.program().Buffers.ids()) {
    const plan::Buffer &Buffer = Trainer.program().Buffers[Id];
    if (Buffer.Kind != plan::BufferKind::Gradient || !Buffer.WholeRows)
      continue;
    Parameter &Each =
        Sparse.emplace_back(&Model.layout().find(Buffer.Name), Id,
                            indexerOn(Model.device(), Model.deviceTables()));
    Trainer.Completions.push_back(
        {.Id = "gradient_of_" + Buffer.Name,
         .Name = (Alone                  ? "scatter"
                  : Model.dataset().Part ? "send their owners"
                                         : "all-reduce") +
                 (" the touched rows of " + Buffer.Name),
         .Communicates = !Alone,
         .Bytes = mostTouched(Each) * Buffer.Width * sizeof(float),
         .Reads = Id,
         .Run = [this, &Each] { complete(Each); }});
  }
}

int64_t SparseGradients::mostTouched(const Parameter &Of) const {
  int64_t Own =
      Trainer.capacity().Rows[Trainer.program().Buffers[Of.Buffer].Set];
  return std::min(Own * Model.peers().Self.Size, Of.Slot->Shape[0]);
}

size_t SparseGradients::bytes() const {
  // The columns that sort a sample's rows and find the distinct ones.
  constexpr size_t BytesForARow = 56, SmallColumns = 32;
  size_t Bytes = 0;
  for (const Parameter &Each : Sparse) {
    const plan::Buffer &Buffer = Trainer.program().Buffers[Each.Buffer];
    Bytes += (Trainer.capacity().Rows[Buffer.Set] * Model.peers().Self.Size *
              BytesForARow) +
             (SmallColumns * paddedSize(1)) +
             (Model.peers().isAlone()
                  ? 0
                  : mostTouched(Each) * Buffer.Width * sizeof(float));
  }
  return Bytes;
}

RowColumn SparseGradients::uploadRows(Parameter &Of, RowSpan Rows) {
  size_t Bytes = Rows.size_bytes();
  if (Bytes >= Of.Gathered.size())
    Of.Gathered = DeviceBuffer(Model.device(), Bytes + (Bytes / 4) + 1,
                               "sparse gradients");
  Model.device().upload(Of.Gathered.address(), Rows.data(), Bytes);
  return {pointerTo<const int32_t>(Of.Gathered.address()), {std::ssize(Rows)}};
}

/// Those of all ranks. This waits for the device.
RowColumn SparseGradients::gatherRows(Parameter &Of, RowColumn Own) {
  RowList Scratch;
  int64_t Size = Trainer.sizes().Rows[Trainer.program().Buffers[Of.Buffer].Set];
  return uploadRows(
      Of, Model.peers().gather(
              viewOnHost(Model.device(), toAddress(Own.Data), Size, Scratch)));
}

/// Gives the part's rows for which gradients have come. This waits for the
/// device.
RowColumn SparseGradients::sendToOwners(Parameter &Of) {
  const plan::Buffer &Buffer = Trainer.program().Buffers[Of.Buffer];
  data::OwnerRoute There = routeToOwners(Trainer, Buffer);
  std::vector<float> Scratch;
  const std::vector<float> Came =
      There.send(viewOnHost(Model.device(), Trainer.addressOf(Of.Buffer),
                            There.Order.size() * Buffer.Width, Scratch),
                 Buffer.Width);
  size_t Bytes = Came.size() * sizeof(float);
  if (Bytes >= Of.Sums.size())
    Of.Sums = DeviceBuffer(Model.device(), Bytes + (Bytes / 4) + 1,
                           "sparse gradients");
  Model.device().upload(Of.Sums.address(), Came.data(), Bytes);
  return uploadRows(Of, There.Asked);
}

void SparseGradients::complete(Parameter &Of) {
  const plan::Buffer &Buffer = Trainer.program().Buffers[Of.Buffer];
  Device &Target = Model.device();
  Indexer &Ops = *Of.Ops;
  // An owner goes on as a lone rank would whose sample had the rows that came.
  bool Owns = Model.dataset().Part.has_value(),
       Alone = Owns || Model.peers().isAlone();
  RowColumn Own = Owns ? sendToOwners(Of) : Trainer.wholeRowsOf(Buffer),
            All = Alone ? Own : gatherRows(Of, Own);
  RowSums Scatter{
      .To = Model.state().gradients() + (Of.Slot->Offset * sizeof(float)),
      .From = Owns ? Of.Sums.address() : Trainer.addressOf(Of.Buffer),
      .Width = Buffer.Width};
  // Under a time bound, several rows of a sample can be one node.
  auto FindTouched = [&] {
    OffsetColumn Nodes{nullptr, {Of.Slot->Shape[0]}};
    RowColumn Order = Ops.sort(Own, Nodes),
              OrderOfAll = Alone ? Order : Ops.sort(All, Nodes);
    Column<int64_t> Firsts = Ops.make<int64_t>(All.Size);
    Ops.forEach(All.Size,
                FlagRuns{OrderOfAll.Data, All.Data, All.Data, Firsts.Data});
    Of.Touched =
        Ops.take(All.Data, Ops.take(OrderOfAll.Data, Ops.select(Firsts)));
    Of.Touched.Size.Most = std::min(Of.Touched.Size.Most, Nodes.Size.Most);
    Column<int64_t> Starts = Ops.make<int64_t>(Of.Touched.Size);
    Ops.forEach(Starts.Size.plusOne(),
                FindStarts{Ops.take(Own.Data, Order), Of.Touched, Starts.Data});
    Scatter.ToRows = Of.Touched.Data;
    Scatter.FromRows = Order.Data;
    Scatter.Starts = Starts.Data;
    Scatter.Rows = Of.Touched.Size;
  };
  Ops.prepare(std::ref(FindTouched));
  Ops.queue();
  if (Clears)
    Target.zero(Scatter.To, Of.Slot->Count * sizeof(float));
  if (!Alone) {
    // Every rank has the same bound, and rows past the count are never read.
    int64_t Floats = Scatter.Rows.Most * Buffer.Width;
    if (Floats * sizeof(float) >= Of.Sums.size())
      Of.Sums = DeviceBuffer::zeroed(
          Target,
          std::max(Floats, mostTouched(Of) * Buffer.Width) * sizeof(float) + 1,
          "sparse gradients");
    RowSums Packed = Scatter;
    Packed.To = Scatter.From = Of.Sums.address();
    Packed.ToRows = Scatter.FromRows = nullptr;
    Scatter.Starts = nullptr;
    Target.sumRows(Packed);
    Model.peers().sum(Packed.To, Floats);
  }
  Target.sumRows(Scatter);
}

} // namespace gnnc
