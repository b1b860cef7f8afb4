#include "runtime/train/nan/NonFinite.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/train/nan/StepValues.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc {
namespace {

using plan::BufferKind;
using plan::NodeKind;

/// A number in memory that is not finite.
struct Suspect {
  BufferId Buffer = plan::None;
  int64_t Position = 0;
  double Value = 0;
};

std::string kindOf(double Value) {
  return std::isnan(Value) ? "a NaN" : "an infinity";
}

/// How well `Cause` explains `Effect`: best if it is the same, and not at all
/// if it is finite.
int resemblance(double Cause, double Effect) {
  if (std::isnan(Effect) ? std::isnan(Cause) : Cause == Effect)
    return 2;
  return std::isfinite(Cause) ? 0 : 1;
}

std::string describe(const plan::Node &Node, double Value,
                     const Contribution *From) {
  std::string Text = kindOf(Value);
  if (Node.IsGradient) {
    Text += " in the gradient of the operation";
  } else if (From && !Node.Function.empty() && Node.Reducer.empty()) {
    Text += " from `" + Node.Function + "` of ";
    for (size_t I = 0; I < From->Count; ++I)
      Text += fmt::format("{}{:g}", I ? " and " : "", From->Operands[I]);
  } else {
    Text += Node.Function.empty() ? " in a sum" : " in a product";
  }
  return Text + " at " + Node.Place;
}

class Search {
public:
  Search(Runner &Program, int64_t Batch) : Program(Program), Batch(Batch) {}

  std::optional<NonFiniteSource> run() {
    Program.watch(Batch, [](size_t) {});
    Next = firstBadResult();
    // Collectives need every rank to run, for as long as any is searching.
    while (Program.halos() ? passTrailOn() : anyIsSearching()) {
      std::optional<size_t> Writer =
          Next ? writerOf(Next->Buffer) : std::nullopt;
      if (Next && !Writer)
        blameBuffer();
      Program.watch(Batch, [&](size_t Step) {
        if (Step == Writer)
          followStep(Program.program().Steps[Step]);
      });
    }
    return agree();
  }

private:
  const plan::Buffer &buffer(BufferId Number) const {
    return Program.program().Buffers[Number];
  }

  bool anyIsSearching() const {
    return std::ranges::max(Program.peers().gatherOne(int{Next.has_value()})) >
           0;
  }

  /// Ranks that exchange halos follow one trail between them. It goes to the
  /// rank that computed the next number, or to all if they all have it. Says
  /// whether it goes on.
  bool passTrailOn() {
    enum Stage : int { Lost, UnderWay, Ended };
    Ranks &Peers = Program.peers();
    Stage Own = Certainty == 2 ? Ended : Lost;
    std::vector<Stage> All = Peers.gatherOne(Next ? UnderWay : Own);
    auto First = static_cast<int>(std::ranges::max_element(All) - All.begin());
    if (All[First] != UnderWay) {
      Certainty = Next ? 0 : Certainty;
      return false;
    }
    Next = Peers.gatherOne(Next.value_or(Suspect()))[First];
    Reader = Peers.gatherBytes(Reader)[First];
    Found = {"", Peers.gatherBytes(Found.Then)[First]};
    Certainty = 0;
    const plan::Buffer &Held = buffer(Next->Buffer);
    if (!isSharded(Program.plan(), rowSetOf(Program.plan(), Held)))
      return true;
    auto [Rank, Row] =
        Program.halos()->holderOf(Held, First, Next->Position / Held.Width);
    Next->Position = (Row * Held.Width) + (Next->Position % Held.Width);
    if (Rank != Peers.Self.Rank)
      Next.reset();
    return true;
  }

  std::optional<Suspect> firstBadIn(BufferId Buffer) const {
    constexpr int64_t Piece = 1 << 20;
    SetId Set = buffer(Buffer).Set;
    int64_t Count =
        (Set ? Program.sizes().Rows[Set] : 1) * buffer(Buffer).Width;
    for (int64_t At = 0; At < Count;)
      for (double Value :
           readNumbers(Program, Buffer, At, std::min(Piece, Count - At)))
        if (++At; !std::isfinite(Value))
          return Suspect{Buffer, At - 1, Value};
    return std::nullopt;
  }

  std::optional<Suspect> firstBadResult() const {
    std::optional<Suspect> Found;
    for (const plan::Result &Result : Program.program().Results)
      if (Result.Kind == plan::ResultKind::Loss)
        Found = firstBadIn(Result.Buffer);
    for (BufferId I : Program.program().Buffers.ids())
      if (!Found && buffer(I).Kind == BufferKind::Gradient)
        Found = firstBadIn(I);
    return Found;
  }

  /// The step whose formula gives the buffer, if it can be run again.
  std::optional<size_t> writerOf(BufferId Buffer) const {
    const std::vector<plan::Step> &Steps = Program.program().Steps;
    for (size_t I = 0; I < Steps.size(); ++I) {
      auto Written = std::span(Steps[I].Buffers).subspan(Steps[I].Inputs);
      auto Found = std::ranges::find(Written, Buffer);
      if (Found == Written.end())
        continue;
      // The formula is that of the kernel that made the partial sums.
      if (Steps[I].Kind == plan::StepKind::SumPartials)
        return writerOf(Steps[I].Buffers[Found - Written.begin()]);
      if (Steps[I].Formula.empty() ||
          (Steps[I].Once && !Program.watchesOnceSteps()))
        break;
      return I;
    }
    return std::nullopt;
  }

  /// For a number that no formula leads further back from.
  void blameBuffer() {
    const plan::Buffer &Held = buffer(Next->Buffer);
    Found.First = kindOf(Next->Value);
    if (Held.Kind == BufferKind::Field)
      Found.First += " in the field `" + Held.Name + "` of " +
                     Program.plan().Sets[Held.Set].Name;
    else if (Held.Kind == BufferKind::Parameter)
      Found.First += " in the parameter `" + Held.Name + "`";
    else
      Found.First += " in a value that is finished at " + Held.Place;
    if (Held.Place.empty() && !Reader.empty())
      Found.First += ", which is read at " + Reader;
    Found.IsTooBigToStore = !Held.Place.empty() && std::isinf(Next->Value) &&
                            Held.Type == plan::ElementType::F16;
    Certainty = 2;
    Next.reset();
  }

  /// The contribution that best explains a value, if any is not finite.
  static std::optional<Contribution> causeOf(StepValues &Values, Site At,
                                             double Value) {
    std::optional<Contribution> Best;
    int Score = 0;
    Values.forContributions(At, [&](const Contribution &Each) {
      if (resemblance(Each.Value, Value) > Score) {
        Score = resemblance(Each.Value, Value);
        Best = Each;
      }
      return Score < 2;
    });
    return Best;
  }

  /// The operand that passed on what is not finite, if one did.
  static std::optional<size_t> carrierOf(const plan::Node &Node,
                                         const Contribution &Cause) {
    if (Node.Function == "where")
      return Cause.Operands[0] != 0 ? 1 : 2;
    auto Given = std::span(Cause.Operands).first(Cause.Count);
    auto Best = std::ranges::max_element(
        Given, {}, [&](double Each) { return resemblance(Each, Cause.Value); });
    if (std::isfinite(*Best))
      return std::nullopt;
    return Best - Given.begin();
  }

  /// Goes back from `Next` to its source in this step, or to one of its inputs.
  void followStep(const plan::Step &Step) {
    StepValues Values(Program, Step);
    const plan::Formula &Formula = Values.formula();
    int Root = std::ranges::find(Formula.Results, Next->Buffer,
                                 &std::pair<BufferId, int>::first)
                   ->second;
    int64_t Width = Formula.Nodes[Root].Width;
    Site At{Root, Next->Position / Width, Next->Position % Width};
    double Value = Values.at(At);
    if (std::isfinite(Value)) {
      // Another rank's share of a sum, or a rounding that only the device
      // makes.
      blameBuffer();
      Found.IsTooBigToStore |=
          Program.plan().Precision == "f16" && Program.peers().isAlone();
      Certainty = 1;
      return;
    }
    Next.reset();
    Certainty = 2;
    while (true) {
      const plan::Node &Node = Formula.Nodes[At.Node];
      if (Node.Kind == NodeKind::Input) {
        int64_t Row = Node.Set == plan::None ? 0 : At.Row;
        Next = {BufferId(Node.Source), (Row * Node.Width) + At.Element, Value};
        return;
      }
      if (Node.Kind == NodeKind::Constant) {
        Found.First = kindOf(Value) + " in a constant at " + Reader;
        return;
      }
      std::optional<Contribution> Cause = causeOf(Values, At, Value);
      std::optional<size_t> Side =
          Cause ? carrierOf(Node, *Cause) : std::nullopt;
      if (!Side) {
        Found.First = describe(Node, Cause ? Cause->Value : Value,
                               Cause ? &*Cause : nullptr);
        return;
      }
      if (std::isnan(Value) && !std::isnan(Cause->Operands[*Side]))
        Found.Then = describe(Node, Value, &*Cause);
      Reader = Node.Place.empty() ? Reader : Node.Place;
      At = Cause->Sites[*Side];
      Value = Cause->Operands[*Side];
    }
  }

  /// The answer of the first rank that is as certain as any.
  std::optional<NonFiniteSource> agree() {
    Ranks &Peers = Program.peers();
    std::vector<int> All = Peers.gatherOne(Certainty);
    size_t Best = std::ranges::max_element(All) - All.begin();
    if (All[Best] == 0)
      return std::nullopt;
    return NonFiniteSource{Peers.gatherBytes(Found.First)[Best],
                           Peers.gatherBytes(Found.Then)[Best],
                           Peers.gatherOne(int{Found.IsTooBigToStore})[Best] !=
                               0};
  }

  Runner &Program;
  int64_t Batch;
  std::optional<Suspect> Next;
  /// The place of the last operation on the way back.
  std::string Reader;
  NonFiniteSource Found;
  /// 0 if nothing is wrong, 1 if the trail was lost, and 2 if it led to the
  /// end.
  int Certainty = 0;
};

} // namespace

std::optional<NonFiniteSource> findNonFinite(Runner &Program, int64_t Batch) {
  return Search(Program, Batch).run();
}

} // namespace gnnc
