// Stands in for NVRTC and HIPRTC. The image that it makes is the source itself.
#include <stdlib.h>
#include <string.h>

#define COMPILER(rtc, Image) \
    int rtc##Version(int* major, int* minor) { *major = 12, *minor = 0; return 0; } \
    int rtc##CreateProgram(char** program, char* source) { *program = strdup(source); return 0; } \
    int rtc##CompileProgram(void) { return 0; } \
    int rtc##Get##Image##Size(char* program, size_t* size) { *size = strlen(program) + 1; return 0; } \
    int rtc##Get##Image(char* program, char* image) { strcpy(image, program); return 0; } \
    int rtc##DestroyProgram(char** program) { free(*program); return 0; }

COMPILER(nvrtc, CUBIN)
COMPILER(hiprtc, Code)

int nvrtcGetNumSupportedArchs(int* count) { *count = 2; return 0; }
int nvrtcGetSupportedArchs(int* archs) { archs[0] = 75, archs[1] = 90; return 0; }
