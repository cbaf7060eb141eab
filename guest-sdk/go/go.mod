module mrwasm

go 1.26
