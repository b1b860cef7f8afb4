gnnc_tablegen(gnncDialectHeaders GnnStepOps.td
  GnnDialect.h.inc -gen-dialect-decls  GnnDialect.cpp.inc -gen-dialect-defs
  GnnEnums.h.inc -gen-enum-decls       GnnEnums.cpp.inc -gen-enum-defs
  GnnAttrs.h.inc -gen-attrdef-decls    GnnAttrs.cpp.inc -gen-attrdef-defs
  GnnTypes.h.inc -gen-typedef-decls    GnnTypes.cpp.inc -gen-typedef-defs
  GnnOps.h.inc -gen-op-decls           GnnOps.cpp.inc -gen-op-defs)

gnnc_library(gnncDialect gnncMlir)
add_dependencies(gnncDialect gnncDialectHeaders)
