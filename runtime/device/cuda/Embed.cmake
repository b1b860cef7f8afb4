# cmake -DINPUT=FILE -P Embed.cmake: writes FILE.inc, a C++ string of its text.
file(READ ${INPUT} text)
file(WRITE ${INPUT}.inc "R\"ptx(${text})ptx\"\n")
