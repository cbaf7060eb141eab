module job/wordcount

go 1.26

require mrwasm v0.0.0

replace mrwasm => ./.mrwasm/go
