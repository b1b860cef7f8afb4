#include "frontend/terms/ParameterNames.h"

#include "frontend/syntax/Limits.h"

namespace gnnc::frontend {
namespace {

std::string placeOf(const Sources &Files, Span Where) {
  const SourceFile &File = Files[Where.File];
  return File.name() + ":" + std::to_string(File.position(Where.Begin).Line);
}

} // namespace

std::optional<std::string> nameCall(Context &Ctx, std::string_view Callee,
                                    const Term &Given) {
  Frame &Caller = Ctx.frame();
  const auto *Text = Given.as<std::string>();
  if (!Caller.InModel) {
    Ctx.error(Ctx.Here, "only `model` and layers can call " + quote(Callee));
    return std::nullopt;
  }
  if (!Given.is<Nothing>() && (!Text || Text->empty())) {
    Ctx.mismatch(Given, "a name in quotes");
    return std::nullopt;
  }
  const std::string Name =
      Text ? *Text
           : std::string(Callee) + "_" +
                 std::to_string(Caller.CallCounts[Callee]++);
  if (Caller.CallNames.emplace(Name, Text).first->second != (Text != nullptr)) {
    Ctx.error(Ctx.Here,
              "both a numbered call and a named one are called " + quote(Name))
        .help("choose another `name`, or give both the same one to share "
              "their parameters");
    return std::nullopt;
  }
  if (Caller.Prefix.size() + Name.size() <= limits::NameBytes)
    return Caller.Prefix + Name;
  Ctx.error(Ctx.Here, "the full name of this call is longer than " +
                          counted(limits::NameBytes, "byte"));
  return std::nullopt;
}

mlir::Value shareParameter(Context &Ctx, plan::Parameter P, gnn::SetAttr Set,
                           Span Where) {
  auto &All = Ctx.Declared.Parameters;
  if (const auto Old = Ctx.Parameters.find(P.Name);
      Old != Ctx.Parameters.end()) {
    const plan::Parameter &First = All[Old->second.Index];
    if (First.Shape == P.Shape && First.Table == P.Table &&
        First.Learned == P.Learned)
      return Old->second.Rows;
    Diagnostic &D =
        Ctx.error(Where, "the shared parameter " + quote(P.Name) + " is " +
                             P.Table + formatShape(P.Shape) +
                             " in this call, but was " + First.Table +
                             formatShape(First.Shape) + " in an earlier one");
    D.help("calls with the same `name` share their parameters");
    return {};
  }
  Ctx.Here = Where;
  const mlir::Value Rows = P.Learned ? Ctx.builder().param(P.Name, Set, P.Shape)
                                     : Ctx.builder().statistic(P.Name, P.Shape);
  P.Place = placeOf(Ctx.Files, Where);
  Ctx.Parameters[P.Name] = {All.size(), Rows, Where, Ctx.outermostCall()};
  All.push_back(std::move(P));
  return Rows;
}

} // namespace gnnc::frontend
